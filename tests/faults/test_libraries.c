/* Fails the n-th call of some kind that Cupric makes, or that one and all after it, each time in a new
 * process. The scenario must end in a clear error or the right result, must then work without the fault, and
 * must leave nothing behind.
 *
 *   faults_libraries                   with DURATION set, every n, however long that takes; else a sample
 *   faults_libraries PREFIX [KIND]     every n, in the scenarios whose names begin so
 *   faults_libraries NAME KIND N[+]    one run, with no fork, as for a debugger; + makes the fault persist
 */
// LINK: cupric cufile
// SOURCES: injection/*.c
// DEVICE: cpu
// MARKERS: faults
#include "../file/helpers.h"
#include "injection/heap.h"
#include "injection/held.h"
#include "injection/imports.h"
#include "injection/scenario.h"

#include <dirent.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define WATCHDOG_SECONDS 30
#define SETTLING_SECONDS 5
#define ONE_SAMPLE_IN 250

/* A run takes several times as long under a sanitizer. */
#if defined __SANITIZE_THREAD__
#define ONE_SCENARIO_IN 5
#elif defined __SANITIZE_ADDRESS__
#define ONE_SCENARIO_IN 2
#else
#define ONE_SCENARIO_IN 1
#endif

/* One run */

bool context_has_failed(void) {
    size_t available, total;
    cupric_status status;
    WITHOUT_FAULTS(status = call_cuMemGetInfo(&available, &total));
    return status == CUPRIC_DRIVER_ERROR && cupric_error_code() != CUDA_ERROR_INVALID_CONTEXT &&
           cupric_error_code() != CUDA_ERROR_NOT_INITIALIZED;
}

static int count_descriptors(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* On a thread that is just going idle, the C library may have a file of /proc or /sys open for a moment. */
static void check_descriptors(int expected) {
    for (int waits = 0; count_descriptors() != expected; waits++) {
        if (waits == 100 * SETTLING_SECONDS)
            FAIL_TEST("%d descriptors are open, not %d", count_descriptors(), expected);
        usleep(10000);
    }
}

static void check_host_memory(void) {
    /* If a context seemed gone, a mapping may still be pinned. Cupric then leaks it on purpose. */
    bool counts_mappings = !held_context_was_denied();
    const void *caller;
    for (int waits = 0; (caller = heap_find_lost(counts_mappings)) && waits < 100 * SETTLING_SECONDS; waits++)
        usleep(10000);
    char place[128];
    if (caller) {
        describe_address(caller, place);
        FAIL_TEST("memory that %s allocated is lost", place);
    }
}

static void check_device_memory(void) {
    size_t available, total;
    cupric_device *device = use_first_device();
    CHECK_OK(cupric_device_sync(device));
    CHECK_OK(cupric_device_memory(device, &available, &total));
    CHECK_EQUAL(total - available, 0);
}

static void run_with_fault(const scenario *chosen, bool uses_files) {
    alarm(WATCHDOG_SECONDS);
    int descriptors = count_descriptors();
    chosen->run(chosen->variant);
    plan_disarm();
    bool is_reset = context_has_failed();
    if (is_reset) {
        CHECK(plan->has_fired && (plan->kind == FAULT_MEMORY || plan->kind == FAULT_THREAD));
        CHECK_OK(call_cuDevicePrimaryCtxReset(0));
    }
    chosen->run(chosen->variant);

    /* The engine keeps the library of its own kernel. */
    const char *object = held_vendor_object(uses_files, is_reset);
    if (object)
        FAIL_TEST("a %s was not destroyed exactly once", object);
    if (!is_reset && !held_context_was_denied())
        check_device_memory();
    check_descriptors(descriptors);
    CHECK_EQUAL(held_joinable_threads(), 0);
    check_host_memory();
}

/* Many runs */

typedef struct {
    const char *prefix;
    fault_kind kind; /* or FAULT_KIND_COUNT for all */
    bool is_sample;
    unsigned seed;
    unsigned long runs;
} campaign;

static int wait_for(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static const char *describe_ending(int status) {
    if (!WIFSIGNALED(status))
        return "fails";
    return WTERMSIG(status) == SIGALRM ? "hangs" : strsignal(WTERMSIG(status));
}

/* A failure's message has the arguments that repeat that one run. */
static void check_survives(campaign *all, const scenario *chosen, bool uses_files, fault_plan wanted) {
    *plan = wanted;
    pid_t child = fork();
    if (child == 0) {
        run_with_fault(chosen, uses_files);
        _exit(0);
    }
    int status = wait_for(child);
    if (status != 0)
        FAIL_TEST("%s %s %lu%s (%s): %s", chosen->name, plan_kind_name(plan->kind), plan->first,
                  plan->persists ? "+" : "", plan->fired_at, describe_ending(status));
    all->runs++;
}

/* Faults that once exposed a bug. The quick form, which takes a sample, always has these. */
static const struct {
    const char *scenario;
    fault_kind kind;
    const char *function;
} regressions[] = {
    {"launch-ptx", FAULT_THREAD, "pthread_create"},
    {"compile-header", FAULT_MEMORY, "open_memstream"},
    {"link", FAULT_MEMORY, "calloc"},
    {"legacy-pinned", FAULT_VENDOR, "cuStreamSynchronize"},
    {"graph", FAULT_VENDOR, "cuEventCreate"},
    {"open", FAULT_VENDOR, "cuLibraryGetKernel"},
    {"blocking-direct-device", FAULT_VENDOR, "cuPointerGetAttributes"},
    {"file-host", FAULT_EINTR, "fsync"},
    {"file-host", FAULT_EINTR, "ftruncate"},
};

static void check_regressions(campaign *all, const scenario *chosen, bool uses_files) {
    for (size_t i = 0; i < COUNT_OF(regressions); i++) {
        if (strcmp(regressions[i].scenario, chosen->name) != 0)
            continue;
        fault_plan wanted = {.kind = regressions[i].kind, .only = regressions[i].function};
        do {
            wanted.first++;
            check_survives(all, chosen, uses_files, wanted);
        } while (plan->has_fired && plan->calls[wanted.kind] > wanted.first);
        CHECK(wanted.first > 1 || plan->has_fired);
    }
}

static void explore(campaign *all, const scenario *chosen, bool uses_files) {
    if (chosen->prepare)
        chosen->prepare();
    check_survives(all, chosen, uses_files, (fault_plan){0});
    fault_plan healthy = *plan;
    /* With no calls counted, the fake functions would not be in place. */
    CHECK(healthy.calls[FAULT_MEMORY] + healthy.calls[FAULT_VENDOR] > 0);
    CHECK(!uses_files || healthy.calls[FAULT_EIO] > 0);
    if (all->is_sample)
        check_regressions(all, chosen, uses_files);
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        for (unsigned long n = 1;
             n <= healthy.calls[kind] && (all->kind == kind || all->kind == FAULT_KIND_COUNT); n++)
            for (int persists = 0; persists < 2; persists++)
                if (!all->is_sample || rand_r(&all->seed) % ONE_SAMPLE_IN == 0)
                    check_survives(all, chosen, uses_files,
                                   (fault_plan){.kind = kind, .first = n, .persists = persists});
    }
}

static void *shared(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static fault_kind kind_named(const char *name) {
    fault_kind kind = 0;
    while (strcmp(plan_kind_name(kind), name) != 0)
        CHECK(++kind < FAULT_KIND_COUNT);
    return kind;
}

static void run_one(const scenario *chosen, bool uses_files, fault_kind kind, const char *number) {
    char *rest;
    *plan = (fault_plan){.kind = kind, .first = strtoul(number, &rest, 10)};
    plan->persists = *rest == '+';
    if (chosen->prepare)
        chosen->prepare();
    run_with_fault(chosen, uses_files);
}

int main(int argc, char **argv) {
    setenv("CUPRIC_DEVICE", "cpu", 1);
    const char *seed = getenv("SEED");
    plan = shared(sizeof *plan);
    imports_substitute();
    campaign *all = shared(sizeof *all);
    *all = (campaign){.prefix = argc > 1 ? argv[1] : "",
                      .kind = argc > 2 ? kind_named(argv[2]) : FAULT_KIND_COUNT,
                      .is_sample = argc == 1 && !getenv("DURATION"),
                      .seed = seed ? (unsigned)strtoul(seed, NULL, 10) : 1};
    for (int uses_files = 0; uses_files < 2; uses_files++) {
        for (const scenario *chosen = uses_files ? file_scenarios : core_scenarios; chosen->name; chosen++) {
            if (argc > 3 && strcmp(chosen->name, all->prefix) == 0) {
                run_one(chosen, uses_files, all->kind, argv[3]);
                return 0;
            }
            if (argc > 3 || (all->is_sample && (chosen->is_slow || rand_r(&all->seed) % ONE_SCENARIO_IN)) ||
                strncmp(chosen->name, all->prefix, strlen(all->prefix)) != 0)
                continue;
            /* Each scenario has its own process, so that the next one still makes the first calls itself. */
            pid_t child = fork();
            if (child == 0) {
                explore(all, chosen, uses_files);
                _exit(0);
            }
            CHECK_EQUAL(wait_for(child), 0);
        }
    }
    CHECK(all->runs > 0);
    printf("%lu runs\n", all->runs);
}
