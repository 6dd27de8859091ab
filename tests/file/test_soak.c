/* 32 threads mix compiles, launches and verified I/O, and what the process holds must not grow. It is sampled
 * between rounds, when nothing is running, so that work in progress does not disturb the samples. */
// LINK: cupric cufile
// MARKERS: soak
#include "../support/random.h"
#include "../support/threads.h"
#include "helpers.h"
#include "resource_usage.h"

enum {
    THREADS = 32,
    ROUNDS = 16,
    WARM_UP_ROUNDS = 4,
    COMPARED = 3,
    BATCH_ENTRIES = 8,
    TIMEOUT_SECONDS = 240
};
#define SOURCE_SIZE (8 * MIB)

static cupric_device *device;
static CUmemoryPool pool;
static char *contents;
static CUfileHandle_t source;
static int scratch_files[THREADS];
static cupric_kernel *shared_kernel;

/* Operations */

typedef struct {
    cupric_stream *stream;
    int scratch;
    cupric_buffer *buffer; /* of `size` bytes, ready for use */
    size_t size, offset;   /* a range of the source */
    char *host;
} task;

static void check_buffer(const task *task, const char *expected) {
    CHECK_OK(cupric_buffer_download(task->buffer, 0, task->host, task->size, task->stream));
    CHECK(memcmp(task->host, expected, task->size) == 0);
}

static cupric_kernel *compile_with(unsigned key) {
    char text[256];
    snprintf(text, sizeof text,
             "__global__ void mask(unsigned char *bytes, size_t count) {"
             "    for (size_t i = threadIdx.x; i < count; i += blockDim.x) bytes[i] ^= %u;"
             "}",
             key);
    return compile_kernel(text, CUPRIC_CODE_CUBIN, "mask");
}

static void launch_and_check(const task *task, cupric_kernel *kernel, unsigned key) {
    void *bytes = cupric_buffer_address(task->buffer);
    size_t count = min_size(task->size, 16 * KIB);
    const char *before = contents + task->offset;
    cupric_argument arguments[] = {CUPRIC_ARGUMENT(bytes), CUPRIC_ARGUMENT(count)};
    cupric_launch_config config = {sizeof config, .grid = {1}, .block = {64}};
    CHECK_OK(cupric_buffer_upload(task->buffer, 0, before, count, task->stream));
    CHECK_OK(cupric_launch(task->stream, &config, kernel, arguments, 2));
    CHECK_OK(cupric_buffer_download(task->buffer, 0, task->host, count, task->stream));
    for (size_t i = 0; i < count; i++)
        CHECK_EQUAL((unsigned char)(task->host[i] ^ before[i]), key);
}

static void compile(const task *task, io_way unused) {
    (void)unused;
    unsigned key = 1 + (unsigned)below(255);
    cupric_kernel *kernel = compile_with(key);
    launch_and_check(task, kernel, key);
    cupric_kernel_release(kernel);
}

static void launch(const task *task, io_way unused) {
    (void)unused;
    launch_and_check(task, shared_kernel, 0xFF);
}

static void move_in_batch(const task *task, CUfileOpcode_t opcode, CUfileHandle_t file, off_t offset) {
    CUfileIOParams_t entries[BATCH_ENTRIES];
    CUfileIOEvents_t events[BATCH_ENTRIES];
    size_t part = task->size / (1 + below(BATCH_ENTRIES)) + 1;
    unsigned count = 0;
    for (size_t at = 0; at < task->size; at += part, count++)
        entries[count] = batch_entry(opcode, file, cupric_buffer_address(task->buffer),
                                     min_size(part, task->size - at), offset + (off_t)at, (off_t)at, count);
    CUfileBatchHandle_t batch = create_batch(count);
    unsigned collected = count;
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, count, entries, 0), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileBatchIOGetStatus(batch, count, &collected, events, NULL), CU_FILE_SUCCESS);
    CHECK_EQUAL(collected, count);
    for (unsigned i = 0; i < count; i++)
        CHECK_EQUAL(events[i].ret, entries[(size_t)events[i].cookie].u.batch.size);
    cuFileBatchIODestroy(batch);
}

static void move(const task *task, io_way way, CUfileOpcode_t opcode, CUfileHandle_t file, off_t offset) {
    void *memory = cupric_buffer_address(task->buffer);
    bool registers = below(2);
    if (registers)
        CHECK_CUFILE(cuFileBufRegister(memory, task->size, 0), CU_FILE_SUCCESS);
    if (way == IN_BATCH) {
        move_in_batch(task, opcode, file, offset);
    } else if (way == IN_STREAM) {
        late_arguments late = {task->size, offset, 0, 0};
        QUEUE(opcode, file, memory, &late, cupric_stream_handle(task->stream));
        CHECK_OK(cupric_stream_sync(task->stream));
        CHECK_EQUAL(late.result, task->size);
    } else {
        CHECK_EQUAL(transfer_by(way, opcode, file, memory, task->size, offset, 0), task->size);
    }
    if (registers)
        CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_SUCCESS);
}

static void read_file(const task *task, io_way way) {
    move(task, way, CUFILE_READ, source, (off_t)task->offset);
    check_buffer(task, contents + task->offset);
}

static void write_file(const task *task, io_way way) {
    int fd = reopen(task->scratch, O_WRONLY | (below(16) ? 0 : O_DIRECT));
    CUfileHandle_t file = register_file(fd);
    off_t offset = (off_t)below(64 * KIB);
    CHECK_OK(cupric_buffer_upload(task->buffer, 0, contents + task->offset, task->size, task->stream));
    move(task, way, CUFILE_WRITE, file, offset);
    cuFileHandleDeregister(file);
    close(fd);
    CHECK_EQUAL(pread(task->scratch, task->host, task->size, offset), task->size);
    CHECK(memcmp(task->host, contents + task->offset, task->size) == 0);
}

static struct operation {
    const char *name;
    void (*run)(const task *, io_way);
    io_way way;
    atomic_size_t count, bytes;
} operations[] = {
    {.name = "compiles", compile},
    {.name = "launches", launch},
    {.name = "blocking reads", read_file, BLOCKING},
    {.name = "batch reads", read_file, IN_BATCH},
    {.name = "stream reads", read_file, IN_STREAM},
    {.name = "blocking writes", write_file, BLOCKING},
    {.name = "batch writes", write_file, IN_BATCH},
    {.name = "stream writes", write_file, IN_STREAM},
};

static void perform(struct operation *operation, int thread, size_t size) {
    task task = {.scratch = scratch_files[thread], .size = size, .offset = below(SOURCE_SIZE - size)};
    CHECK((task.host = malloc(size)));
    CHECK_OK(cupric_stream_create(device, NULL, &task.stream));
    CHECK_OK(cupric_buffer_create(device, size, task.stream, &task.buffer));
    CHECK_OK(cupric_stream_sync(task.stream));
    operation->run(&task, operation->way);
    cupric_buffer_release(task.buffer);
    cupric_stream_release(task.stream);
    free(task.host);
    operation->count++;
    operation->bytes += size;
}

/* Samples */

static size_t pool_bytes(void) {
    cuuint64_t used;
    CHECK_OK(call_cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    return used;
}

/* A GPU counts every process's memory, so only the long form measures that, and needs the GPU to itself. */
static size_t device_kib(void) {
    if (!getenv("DURATION") && !is_cpu_device())
        return 0;
    size_t available, total;
    CHECK_OK(call_cuMemPoolTrimTo(pool, 0));
    CHECK_OK(cupric_device_memory(device, &available, &total));
    return (total - available) / KIB;
}

/* The slack is for what is kept at its peak, such as a thread for each stream, and may reach that late. NVRTC
 * itself never frees about 100 bytes of each compile. */
static struct metric {
    const char *name;
    size_t (*read)(void);
    long long slack, slack_for_1024_compiles;
    long long samples[ROUNDS];
} metrics[] = {
    {.name = "heap KiB", heap_kib, 256, 192},    {.name = "resident KiB", resident_kib, 32 * KIB},
    {.name = "device KiB", device_kib, 4 * KIB}, {.name = "pool bytes", pool_bytes, 0},
    {.name = "threads", thread_count, THREADS},  {.name = "descriptors", descriptor_count, 0},
};

static size_t compiles_by[ROUNDS];

static int compare(const void *a, const void *b) {
    return (*(const long long *)a > *(const long long *)b) - (*(const long long *)a < *(const long long *)b);
}

/* Of the samples that are compared, the one that has `rank` below it. */
static long long ranked(const long long *samples, size_t rank) {
    long long sorted[COMPARED];
    qsort(memcpy(sorted, samples, sizeof sorted), COMPARED, sizeof *sorted, compare);
    return sorted[rank];
}

/* Compares the highest of the first samples, since a compile can free a cache, with the median of the last.
 */
static void check_is_flat(const struct metric *metric) {
    long long early = ranked(metric->samples + WARM_UP_ROUNDS, COMPARED - 1),
              late = ranked(metric->samples + ROUNDS - COMPARED, COMPARED / 2),
              compiles = (long long)(compiles_by[ROUNDS - 1 - COMPARED / 2] -
                                     compiles_by[WARM_UP_ROUNDS + COMPARED - 1]),
              allowed = metric->slack + metric->slack_for_1024_compiles * compiles / 1024;
    printf("%-16s %9lld to %9lld: %+lld, with %lld allowed\n", metric->name, early, late, late - early,
           allowed);
    if (late - early > allowed)
        FAIL_TEST("%s has grown by %lld, with %lld allowed", metric->name, late - early, allowed);
}

static size_t operation_total(void) {
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        total += operations[i].count;
    return total;
}

static void sample(int round, double elapsed) {
    CHECK_OK(cupric_device_sync(device));
    compiles_by[round] = operations[0].count;
    printf("%7.1f %11zu %9zu", elapsed, operation_total(), compiles_by[round]);
    for (struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
        printf(" %13lld", metric->samples[round] = (long long)metric->read());
    puts(round < WARM_UP_ROUNDS ? "  (warm-up)" : "");
}

static void print_operations(void) {
    for (const struct operation *each = operations; each < operations + COUNT_OF(operations); each++) {
        printf("%-16s %9zu", each->name, each->count);
        printf(each->run == read_file || each->run == write_file ? ", %zu MiB\n" : "\n", each->bytes / MIB);
    }
}

/* Rounds */

static double duration, start;
static pthread_barrier_t meeting;

static bool all_meet(void) {
    return pthread_barrier_wait(&meeting) != 0; /* for one thread */
}

/* The threads last for all rounds, because NVRTC never frees 2 KiB for each one that has compiled. */
static void work(int thread) {
    const unsigned size_bits = duration ? 22 : 16;
    CHECK_OK(cupric_device_set_current(device));
    /* Threads and pinned memory are made on demand and then kept, so first all ask for the same at once. */
    for (size_t i = duration || thread < 2 ? 0 : 1; i < COUNT_OF(operations); i++) {
        if (i > 0)
            all_meet();
        perform(&operations[i], thread, (size_t)1 << size_bits);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (bool quota_continues = duration || below(4) == 0; quota_continues;) {
            size_t chosen = below(64) ? 1 + below(COUNT_OF(operations) - 1) : 0;
            perform(&operations[chosen], thread, any_size(size_bits));
            quota_continues = seconds_now() < start + duration * (round + 1) / ROUNDS;
        }
        if (all_meet()) {
            sample(round, seconds_now() - start);
            alarm((unsigned)(duration / ROUNDS) + TIMEOUT_SECONDS);
        }
        all_meet();
    }
}

/* By default glibc caches small blocks for each thread, which count as in use, and keeps the free end of each
 * arena resident. Both take minutes to level off. */
static void restart_without_malloc_caches(char **argv) {
    if (getenv("GLIBC_TUNABLES"))
        return;
    setenv(
        "GLIBC_TUNABLES",
        "glibc.malloc.tcache_count=0:glibc.malloc.trim_threshold=131072:glibc.malloc.mmap_threshold=8388608",
        1);
    CHECK(execv("/proc/self/exe", argv) == 0);
}

int main(int argc, char **argv) {
    (void)argc;
    restart_without_malloc_caches(argv);
    setlinebuf(stdout);
    alarm(TIMEOUT_SECONDS);
    /* A short run would not come to need all the pinned memory that it may have by default. */
    if (!(duration = number_in("DURATION")))
        CHECK_CUFILE(cuFileDriverSetMaxCacheSize(16 * KIB), CU_FILE_SUCCESS);
    device = use_first_device();
    CHECK_OK(call_cuDeviceGetMemPool(&pool, 0));
    contents = random_bytes(SOURCE_SIZE, 1);
    source = register_file(scratch_file(contents, SOURCE_SIZE));
    for (int i = 0; i < THREADS; i++)
        scratch_files[i] = scratch_file("", 0);
    shared_kernel = compile_with(0xFF);

    printf("%d threads on %s\n%7s %11s %9s", THREADS, cupric_device_name(device), "seconds", "operations",
           "compiles");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        printf(" %13s", metrics[i].name);
    putchar('\n');
    pthread_barrier_init(&meeting, NULL, THREADS);
    start = seconds_now();
    run_together(THREADS, work);
    print_operations();
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        check_is_flat(&metrics[i]);
}
