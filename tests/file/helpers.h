/* What the tests of libcufile share. They call it by NVIDIA's names, through the shim. */
#ifndef CUPRIC_TESTS_FILE_HELPERS_H
#define CUPRIC_TESTS_FILE_HELPERS_H

#include "../core/helpers.h"
#include "base/util.h"
#include "loader/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#define DECLARE(result, name, version, parameters, arguments, library) result name parameters;
CUFILE_FUNCTIONS(DECLARE)
#undef DECLARE

#define CHECK_CUFILE(call, code)                                                                           \
    do {                                                                                                   \
        int code_ = (int)(call).err;                                                                       \
        if (code_ != (int)(code))                                                                          \
            FAIL_TEST("%s gives %d, not %s; last error: %s", #call, code_, #code, cupric_error_message()); \
    } while (0)
#define CHECK_IO_FAILS(call, code) \
    do {                           \
        CHECK_EQUAL(call, -1);     \
        CHECK_EQUAL(errno, code);  \
    } while (0)

/* In main. A program runs all of its cases, or the one that its argument names. */
#define CASE(name) (argc < 2 || strcmp(argv[1], #name) == 0 ? name() : (void)0)

static inline void fill_random(char *bytes, size_t size, unsigned *seed) {
    uint64_t state = (uint64_t)rand_r(seed) << 1 | 1;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)((state = state * UINT64_C(6364136223846793005) + 1) >> 56);
}

static inline char *random_bytes(size_t size, unsigned seed) {
    char *bytes = malloc(size);
    CHECK(bytes);
    fill_random(bytes, size, &seed);
    return bytes;
}

/* A nameless file. */
static inline int scratch_file_in(const char *folder, const char *contents, size_t size) {
    char path[256];
    snprintf(path, sizeof path, "%s/cupric-test-XXXXXX", folder);
    int fd = mkstemp(path);
    CHECK(fd >= 0);
    unlink(path);
    CHECK_EQUAL(write(fd, contents, size), size);
    return fd;
}

static inline int scratch_file(const char *contents, size_t size) {
    return scratch_file_in(".", contents, size);
}

static inline int try_reopen(int fd, int flags) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags);
}

static inline int reopen(int fd, int flags) {
    int again = try_reopen(fd, flags);
    CHECK(again >= 0);
    return again;
}

static inline CUfileError_t try_register(int fd, CUfileHandle_t *handle) {
    return cuFileHandleRegister(handle,
                                &(CUfileDescr_t){.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD, .handle.fd = fd});
}

static inline CUfileHandle_t register_file(int fd) {
    CUfileHandle_t handle;
    CHECK_CUFILE(try_register(fd, &handle), CU_FILE_SUCCESS);
    return handle;
}

static inline CUfileHandle_t register_callbacks(void *object, const CUfileFSOps_t *callbacks) {
    CUfileHandle_t handle;
    CUfileDescr_t file = {CU_FILE_HANDLE_TYPE_USERSPACE_FS, {.handle = object}, callbacks};
    CHECK_CUFILE(cuFileHandleRegister(&handle, &file), CU_FILE_SUCCESS);
    return handle;
}

static inline void *allocate_on_device(size_t size) {
    CUdeviceptr address;
    CHECK_OK(call_cuMemAlloc(&address, size));
    return (void *)address;
}

static inline void *allocate_pinned(size_t size) {
    void *address;
    CHECK_OK(call_cuMemAllocHost(&address, size));
    memset(address, 0, size);
    return address;
}

static inline CUstream create_stream(void) {
    CUstream stream;
    CHECK_OK(call_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

/* The arguments and the result of a stream-ordered transfer. */
typedef struct {
    size_t size;
    off_t offset, base_offset;
    ssize_t result;
} late_arguments;

#define NO_RESULT (-999)

static inline CUfileError_t try_queue(CUfileOpcode_t opcode, CUfileHandle_t handle, void *memory,
                                      late_arguments *late, CUstream stream) {
    late->result = NO_RESULT;
    return (opcode == CUFILE_READ ? cuFileReadAsync : cuFileWriteAsync)(
        handle, memory, &late->size, &late->offset, &late->base_offset, &late->result, stream);
}

#define QUEUE(...) CHECK_CUFILE(try_queue(__VA_ARGS__), CU_FILE_SUCCESS)

static inline CUfileIOParams_t batch_entry(CUfileOpcode_t opcode, CUfileHandle_t handle, void *memory,
                                           size_t size, off_t offset, off_t base_offset, size_t cookie) {
    return (CUfileIOParams_t){
        CUFILE_BATCH, {{memory, offset, base_offset, size}}, handle, opcode, (void *)cookie};
}

static inline CUfileBatchHandle_t create_batch(unsigned capacity) {
    CUfileBatchHandle_t batch;
    CHECK_CUFILE(cuFileBatchIOSetUp(&batch, capacity), CU_FILE_SUCCESS);
    return batch;
}

/* Submits one entry and waits for it. */
static inline CUfileIOEvents_t run_in_batch(CUfileIOParams_t entry) {
    CUfileBatchHandle_t batch = create_batch(1);
    CUfileIOEvents_t event;
    unsigned count = 1;
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 1, &entry, 0), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileBatchIOGetStatus(batch, 1, &count, &event, NULL), CU_FILE_SUCCESS);
    CHECK_EQUAL(count, 1);
    cuFileBatchIODestroy(batch);
    return event;
}

static inline bool is_cpu_device(void) {
    cupric_device *device;
    CHECK_OK(cupric_device_current(&device));
    return strstr(cupric_device_name(device), "CPU device");
}

/* Whether to do less, because the CPU device would take long and DURATION is not set. */
static inline bool is_quick(void) {
    return is_cpu_device() && !getenv("DURATION");
}

static inline bool has_one_core(void) {
    cpu_set_t cores;
    char quota[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "r");
    char *rest = file ? fgets(quota, sizeof quota, file) : NULL;
    long time = rest ? strtol(quota, &rest, 10) : 0;
    if (file)
        fclose(file);
    CHECK_EQUAL(sched_getaffinity(0, sizeof cores, &cores), 0);
    return CPU_COUNT(&cores) == 1 || (time > 0 && time <= strtol(rest, NULL, 10));
}

typedef enum { BLOCKING, IN_BATCH, IN_STREAM, WAY_COUNT } io_way;

/* Gives the count, or a negated code. A stream has no errno to give, so a system error is -1 there. */
static inline ssize_t transfer_by(io_way way, CUfileOpcode_t opcode, CUfileHandle_t handle, void *memory,
                                  size_t size, off_t offset, off_t base_offset) {
    if (way == IN_BATCH) {
        CUfileIOEvents_t event =
            run_in_batch(batch_entry(opcode, handle, memory, size, offset, base_offset, 0));
        CHECK_EQUAL(event.status, (ssize_t)event.ret < 0 ? CUFILE_FAILED : CUFILE_COMPLETE);
        return (ssize_t)event.ret;
    }
    if (way == IN_STREAM) {
        late_arguments late = {size, offset, base_offset, 0};
        QUEUE(opcode, handle, memory, &late, CU_STREAM_PER_THREAD);
        CHECK_OK(call_cuStreamSynchronize(CU_STREAM_PER_THREAD));
        return late.result;
    }
    ssize_t count = opcode == CUFILE_READ ? cuFileRead(handle, memory, size, offset, base_offset)
                                          : cuFileWrite(handle, memory, size, offset, base_offset);
    return count == -1 ? -errno : count;
}

#define SYSTEM_FAILURE(way, code) ((way) == IN_STREAM ? -1 : -(code))

/* Between any two kinds of memory; finished on return. */
static inline void copy_memory(void *to, const void *from, size_t size) {
    CHECK_OK(call_cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, size));
    CHECK_OK(call_cuCtxSynchronize());
}

static inline void check_memory(const void *memory, const char *expected, size_t size) {
    char *actual = malloc(size);
    CHECK(actual);
    copy_memory(actual, memory, size);
    CHECK(memcmp(actual, expected, size) == 0);
    free(actual);
}

#endif
