/* What the races of the file engine share: threads that transfer, and accept a refusal as a result. */
#ifndef CUPRIC_TESTS_FILE_RACES_H
#define CUPRIC_TESTS_FILE_RACES_H

#include "../support/random.h"
#include "../support/threads.h"
#include "helpers.h"

enum { USERS = 4, TIMEOUT_SECONDS = 240 };
#define ROOM MIB
#define FILE_SIZE (2 * ROOM)

static char *contents; /* of every file; a write puts back what is there */

static inline int full_file(void) {
    if (!contents)
        contents = random_bytes(FILE_SIZE, 1);
    return scratch_file(contents, FILE_SIZE);
}

/* Large enough for several threads, but not through a stream, where the CPU device would take long. */
static inline size_t size_for(io_way way) {
    return any_size(way == IN_STREAM ? 15 : 20);
}

static inline ssize_t try_in_batch(CUfileIOParams_t entry) {
    CUfileBatchHandle_t batch;
    CUfileIOEvents_t event = {0};
    CUfileError_t result = cuFileBatchIOSetUp(&batch, 1);
    if (result.err)
        return -(ssize_t)result.err;
    if (!(result = cuFileBatchIOSubmit(batch, 1, &entry, 0)).err)
        CHECK_CUFILE(cuFileBatchIOGetStatus(batch, 1, &(unsigned){1}, &event, NULL), CU_FILE_SUCCESS);
    cuFileBatchIODestroy(batch);
    return result.err ? -(ssize_t)result.err : (ssize_t)event.ret;
}

/* As transfer_by, but a refusal is a negated code too. */
static inline ssize_t try_transfer(io_way way, CUfileOpcode_t opcode, CUfileHandle_t handle, void *memory,
                                   size_t size, off_t offset) {
    if (way == BLOCKING)
        return transfer_by(way, opcode, handle, memory, size, offset, 0);
    if (way == IN_BATCH)
        return try_in_batch(batch_entry(opcode, handle, memory, size, offset, 0, 0));
    late_arguments late = {size, offset, 0, 0};
    CUfileError_t result = try_queue(opcode, handle, memory, &late, CU_STREAM_PER_THREAD);
    if (result.err)
        return -(ssize_t)result.err;
    CHECK_OK(call_cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return late.result;
}

/* These two wait for no other thread's stream, which would serialise the race. */

static inline void put_bytes(void *memory, const char *bytes, size_t size) {
    CHECK_OK(call_cuMemcpyHtoDAsync((CUdeviceptr)memory, bytes, size, CU_STREAM_PER_THREAD));
    CHECK_OK(call_cuStreamSynchronize(CU_STREAM_PER_THREAD));
}

static inline void check_bytes(const void *memory, const char *expected, size_t size) {
    char *actual = malloc(size);
    CHECK(actual);
    CHECK_OK(call_cuMemcpyDtoHAsync(actual, (CUdeviceptr)memory, size, CU_STREAM_PER_THREAD));
    CHECK_OK(call_cuStreamSynchronize(CU_STREAM_PER_THREAD));
    CHECK(memcmp(actual, expected, size) == 0);
    free(actual);
}

/* Any read or write of ROOM bytes of device memory. Gives 0 if the right bytes moved, or else the code. */
static inline int transfer_at_random(io_way way, CUfileHandle_t handle, void *memory) {
    size_t size = size_for(way), offset = below(ROOM);
    CUfileOpcode_t opcode = below(3) ? CUFILE_READ : CUFILE_WRITE;
    if (opcode == CUFILE_WRITE)
        put_bytes(memory, contents + offset, size);
    ssize_t count = try_transfer(way, opcode, handle, memory, size, (off_t)offset);
    if (count < 0)
        return (int)-count;
    CHECK_EQUAL(count, size);
    check_bytes(memory, contents + offset, size);
    return 0;
}

static inline void check_file(int fd, const char *expected) {
    static char actual[FILE_SIZE + 1];
    CHECK_EQUAL(pread(fd, actual, sizeof actual, 0), FILE_SIZE);
    CHECK(memcmp(actual, expected, FILE_SIZE) == 0);
}

/* For a loop that runs `fewest` times, or for as long as DURATION leaves to one of `cases`. */
typedef struct {
    size_t rounds_left;
    double end;
} quota;

static inline quota quota_of(size_t fewest, int cases) {
    double seconds = number_in("DURATION") / cases;
    alarm((unsigned)seconds + TIMEOUT_SECONDS);
    return (quota){fewest, seconds_now() + seconds};
}

static inline bool quota_continues(quota *quota) {
    if (quota->rounds_left == 0)
        return seconds_now() < quota->end;
    quota->rounds_left--;
    return true;
}

static inline void pause_at_random(void) {
    usleep((unsigned)any_size(11));
}

#endif
