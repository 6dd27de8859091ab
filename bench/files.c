/* Times any libcufile on one file, for bench/file_speed.py.
 *
 *   bench_files LIBCUFILE FILE MEASURE...
 *
 * Prints "ready" once the library has taken the file, then each measure's name and figure. FILE has a
 * multiple of 64 MiB, and is only read; `write` makes and removes FILE.copy. */
#include "base/util.h"
#include "bench.h"
#include "loader/calls.h"

#include <cupric/cupric.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 16
#define CHUNK (4 * MIB)
#define STAGING_SIZE (THREADS * CHUNK)
#define BATCH 128
#define BATCH_ENTRY (64 * KIB)
#define WHOLE_RUNS 3
#define SMALL_RUNS 101

#define FUNCTIONS(X)          \
    X(cuFileDriverOpen)       \
    X(cuFileHandleRegister)   \
    X(cuFileHandleDeregister) \
    X(cuFileRead)             \
    X(cuFileWrite)            \
    X(cuFileReadAsync)        \
    X(cuFileBatchIOSetUp)     \
    X(cuFileBatchIOSubmit)    \
    X(cuFileBatchIOGetStatus)
#define DECLARE(name) PFN_##name name;
static struct { FUNCTIONS(DECLARE) } library;

static const char *path;
static int fd;
static size_t size;
static CUfileHandle_t handle;
static cupric_device *device;
static CUdeviceptr memory;
static char *staging_buffers; /* pinned; a chunk for each thread */
static double opening, resident_before, threads_before;

/* Passes over the file on several threads. They use pread, not the library under test. */

typedef struct {
    void (*process)(int fd, char *staging, size_t at);
    int fd;
    size_t end;
    atomic_size_t next_buffer, next_chunk;
} pass;

static void *run_pass_thread(void *argument) {
    pass *pass = argument;
    char *staging = staging_buffers + pass->next_buffer++ * CHUNK;
    check(cupric_device_set_current(device));
    for (size_t at; (at = pass->next_chunk++ * CHUNK) < pass->end;)
        pass->process(pass->fd, staging, at);
    return NULL;
}

static void run_pass(void (*process)(int, char *, size_t), int from, size_t end) {
    pass pass = {.process = process, .fd = from, .end = end};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        need(pthread_create(&threads[i], NULL, run_pass_thread, &pass) == 0, "cannot start a thread");
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void read_chunk(int from, char *staging, size_t at) {
    need(pread(from, staging, CHUNK, (off_t)at) == CHUNK, "cannot read the file");
}

static void compare_range(int from, char *staging, CUdeviceptr address, size_t offset, size_t length) {
    char expected[64 * KIB];
    for (size_t at = 0; at < length; at += sizeof expected) {
        if (at % CHUNK == 0)
            check(call_cuMemcpyDtoH(staging, address + at, min_size(length - at, CHUNK)));
        size_t part = min_size(length - at, sizeof expected);
        need(pread(from, expected, part, (off_t)(offset + at)) == (ssize_t)part &&
                 memcmp(staging + at % CHUNK, expected, part) == 0,
             "the file and the device's memory differ");
    }
}

static void compare_chunk(int from, char *staging, size_t at) {
    compare_range(from, staging, memory + at, at, CHUNK);
}

static void overwrite_memory(void) {
    check(call_cuMemsetD8(memory, 0x5C, size));
    check(call_cuCtxSynchronize());
}

static void evict(void) {
    need(fdatasync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0, "cannot evict the file");
    size_t pages = size / (size_t)getpagesize(), cached = 0;
    unsigned char *flags = malloc(pages);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    need(flags && mapped != MAP_FAILED && mincore(mapped, size, flags) == 0, "cannot see what is cached");
    for (size_t i = 0; i < pages; i++)
        cached += flags[i] & 1;
    munmap(mapped, size);
    free(flags);
    need(cached <= pages / 100, "the file stays in memory; its folder must be on a disk");
}

/* Transfers */

static CUfileHandle_t registered(int descriptor) {
    CUfileHandle_t made;
    CUfileDescr_t file = {.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD, .handle.fd = descriptor};
    CUfileOpError error = library.cuFileHandleRegister(&made, &file).err;
    char complaint[64];
    snprintf(complaint, sizeof complaint, "the library refused the file with error %d", (int)error);
    need(error == CU_FILE_SUCCESS, complaint);
    return made;
}

static size_t scattered(size_t index, size_t length) {
    return (index + 1) * UINT64_C(0xD1342543DE82EF95) % (size - length) / (4 * KIB) * (4 * KIB);
}

static double time_read(size_t length, size_t offset) {
    double start = now();
    need(library.cuFileRead(handle, (void *)memory, length, (off_t)offset, 0) == (ssize_t)length,
         "a read failed");
    return now() - start;
}

static double time_plain_read(size_t length) {
    return time_read(length, 0);
}

static double time_stream_read(size_t length) {
    CUstream stream;
    off_t zero = 0;
    ssize_t count = 0;
    check(call_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    double start = now();
    need(!library.cuFileReadAsync(handle, (void *)memory, &length, &zero, &zero, &count, stream).err,
         "a stream read was refused");
    check(call_cuStreamSynchronize(stream));
    need(count == (ssize_t)length, "a stream read failed");
    return now() - start;
}

static double time_batch(CUfileBatchHandle_t batch, size_t run) {
    CUfileIOParams_t entries[BATCH];
    CUfileIOEvents_t events[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        entries[i] = (CUfileIOParams_t){.mode = CUFILE_BATCH,
                                        .u.batch = {(void *)memory, (off_t)scattered(run + i, BATCH_ENTRY),
                                                    (off_t)(i * BATCH_ENTRY), BATCH_ENTRY},
                                        .fh = handle,
                                        .opcode = CUFILE_READ};
    double start = now();
    need(!library.cuFileBatchIOSubmit(batch, BATCH, entries, 0).err, "the batch was refused");
    for (unsigned left = BATCH, count; (count = left); left -= count) {
        need(!library.cuFileBatchIOGetStatus(batch, left, &count, events, &(struct timespec){1, 0}).err,
             "the batch failed");
        for (unsigned i = 0; i < count; i++)
            need(events[i].status == CUFILE_COMPLETE && events[i].ret == BATCH_ENTRY, "an entry failed");
    }
    return now() - start;
}

/* Measures: GB/s for the whole file, and microseconds for less */

static double rate(size_t length, double seconds) {
    return (double)length / seconds / 1e9;
}

static double checked_rate(double (*timed)(size_t), size_t length, size_t runs) {
    double seconds[WHOLE_RUNS];
    for (size_t run = 0; run < runs; run++) {
        overwrite_memory();
        seconds[run] = timed(length);
    }
    run_pass(compare_chunk, fd, length);
    return rate(length, median(seconds, runs));
}

static double bus(size_t runs) {
    double seconds[WHOLE_RUNS];
    for (size_t run = 0; run < runs; run++) {
        double start = now();
        for (size_t at = 0; at < size; at += STAGING_SIZE)
            check(call_cuMemcpyHtoDAsync(memory + at, staging_buffers, STAGING_SIZE, NULL));
        check(call_cuCtxSynchronize());
        seconds[run] = now() - start;
    }
    return rate(size, median(seconds, runs));
}

static double disk(size_t unused) {
    (void)unused;
    int direct = open(path, O_RDONLY | O_DIRECT);
    need(direct >= 0, "the file system has no O_DIRECT");
    evict();
    double start = now();
    run_pass(read_chunk, direct, size);
    double seconds = now() - start;
    close(direct);
    return rate(size, seconds);
}

static double open_to_first_read(size_t unused) {
    (void)unused;
    return opening * 1e6;
}

static double whole(size_t runs) {
    return checked_rate(time_plain_read, size, runs);
}

static double tenth(size_t runs) {
    return checked_rate(time_plain_read, size / 10 / CHUNK * CHUNK, runs);
}

static double on_stream(size_t runs) {
    return checked_rate(time_stream_read, size, runs);
}

static double small(size_t length) {
    double seconds[SMALL_RUNS];
    for (size_t run = 0; run < SMALL_RUNS; run++)
        seconds[run] = time_read(length, scattered(run, length));
    compare_range(fd, staging_buffers, memory, scattered(SMALL_RUNS - 1, length), length);
    return median(seconds, SMALL_RUNS) * 1e6;
}

static double batched(size_t runs) {
    double seconds[SMALL_RUNS];
    CUfileBatchHandle_t batch;
    need(!library.cuFileBatchIOSetUp(&batch, BATCH).err, "cannot set up a batch");
    for (size_t run = 0; run < runs; run++)
        seconds[run] = time_batch(batch, run);
    for (size_t i = 0; i < BATCH; i++)
        compare_range(fd, staging_buffers, memory + i * BATCH_ENTRY, scattered(runs - 1 + i, BATCH_ENTRY),
                      BATCH_ENTRY);
    return median(seconds, runs) * 1e6;
}

/* A nonzero `user` is the ID of one who may read the file but not write it. The process becomes that user for
 * good, so no measure that needs root can follow. */
static double cold(size_t user) {
    evict();
    if (user) {
        need(setuid((uid_t)user) == 0, "only root can become another user");
        library.cuFileHandleDeregister(handle);
        handle = registered(fd);
    }
    return whole(1);
}

static double write_synced(size_t unused) {
    (void)unused;
    char *name;
    need(asprintf(&name, "%s.copy", path) > 0, "out of memory");
    int copy = open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    need(copy >= 0, "cannot create the copy, or it exists");
    CUfileHandle_t target = registered(copy);
    unlink(name);
    free(name);
    whole(1);
    double start = now();
    need(library.cuFileWrite(target, (void *)memory, size, 0, 0) == (ssize_t)size && fsync(copy) == 0,
         "the write failed");
    double seconds = now() - start;
    run_pass(compare_chunk, copy, size);
    library.cuFileHandleDeregister(target);
    close(copy);
    return rate(size, seconds);
}

/* Measures of the memory, threads and CPU time that the earlier measures used */

static double process_status(const char *field) {
    char line[256];
    double value = -1;
    FILE *file = fopen("/proc/self/status", "r");
    need(file, "cannot read /proc");
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            value = strtod(line + strlen(field), NULL);
    fclose(file);
    need(value >= 0, "/proc lacks a field");
    return value;
}

static double added_megabytes(size_t unused) {
    (void)unused;
    return (process_status("VmHWM:") - resident_before) * KIB / 1e6;
}

static double added_threads(size_t unused) {
    (void)unused;
    return process_status("Threads:") - threads_before;
}

/* Shows whether a library's threads escape the affinity that its process was given. */
static double busy_cores(size_t unused) {
    (void)unused;
    clock_t start = clock();
    double seconds = time_plain_read(size);
    return (double)(clock() - start) / CLOCKS_PER_SEC / seconds;
}

/* In percent of a core, for the whole process. */
static double idle_load(size_t milliseconds) {
    usleep(10000);
    clock_t start = clock();
    usleep((useconds_t)milliseconds * 1000);
    return (double)(clock() - start) / CLOCKS_PER_SEC * 1e5 / (double)milliseconds;
}

static const struct {
    const char *name;
    double (*take)(size_t);
    size_t argument;
} measures[] = {
    {"bus", bus, WHOLE_RUNS},
    {"disk", disk, 0},
    {"open", open_to_first_read, 0},
    {"first", whole, 1},
    {"cached", whole, WHOLE_RUNS},
    {"tenth", tenth, WHOLE_RUNS},
    {"stream", on_stream, WHOLE_RUNS},
    {"4KiB", small, 4 * KIB},
    {"64KiB", small, 64 * KIB},
    {"1MiB", small, MIB},
    {"16MiB", small, 16 * MIB},
    {"batch", batched, 21},
    {"cold", cold, 0},
    {"cold.reader", cold, 65534},
    {"write", write_synced, 0},
    {"memory", added_megabytes, 0},
    {"memory.tenth", added_megabytes, 0},
    {"threads", added_threads, 0},
    {"cores", busy_cores, 0},
    {"idle", idle_load, 250},
};

static void set_up(void) {
    need((fd = open(path, O_RDONLY)) >= 0, "cannot open the file");
    off_t end = lseek(fd, 0, SEEK_END);
    need(end > 0 && (size = (size_t)end) % STAGING_SIZE == 0, "the file must have a multiple of 64 MiB");
    check(cupric_device_get(0, &device));
    check(cupric_device_set_current(device));
    check(call_cuMemAlloc(&memory, size));
    check(call_cuMemAllocHost((void **)&staging_buffers, STAGING_SIZE));
    memset(staging_buffers, 0, STAGING_SIZE);
    overwrite_memory();
    run_pass(read_chunk, fd, size);
    resident_before = process_status("VmRSS:");
    threads_before = process_status("Threads:");
}

static void open_library(const char *name) {
    void *loaded = dlopen(name, RTLD_NOW);
    need(loaded, dlerror());
#define BIND(name) need((library.name = (PFN_##name)dlsym(loaded, #name)), "the library lacks " #name);
    FUNCTIONS(BIND)
    double start = now();
    need(library.cuFileDriverOpen().err == CU_FILE_SUCCESS, "the library does not open on this device");
    handle = registered(fd);
    time_read(4 * KIB, 0);
    opening = now() - start;
}

int main(int argc, char **argv) {
    need(argc > 3, "usage: bench_files LIBCUFILE FILE MEASURE...");
    setvbuf(stdout, NULL, _IOLBF, 0);
    path = argv[2];
    set_up();
    open_library(argv[1]);
    puts("ready");
    for (char **name = argv + 3; *name; name++) {
        size_t i = 0;
        while (strcmp(measures[i].name, *name) != 0)
            need(++i < COUNT_OF(measures), "there is no such measure");
        printf("%s %.6g\n", *name, measures[i].take(measures[i].argument));
    }
    return 0;
}
