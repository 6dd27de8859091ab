/* Stream I/O takes its place in the stream, reads its arguments there, and holds up nobody else. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"

#define SIZE (MIB + 77)

static char *contents, *background;
static CUfileHandle_t handle;
static CUstream stream;
static atomic_uint *gate;

/* Nothing that follows in the stream runs until open_gate. */
static void close_gate(void) {
    CHECK_OK(call_cuStreamWaitValue32(stream, (CUdeviceptr)gate, *gate + 1, CU_STREAM_WAIT_VALUE_GEQ));
}

static void open_gate(void) {
    ++*gate;
    CHECK_OK(call_cuStreamSynchronize(stream));
}

static char *fresh_memory(void) {
    char *memory = allocate_on_device(SIZE);
    copy_memory(memory, background, SIZE);
    return memory;
}

static void check_only_arrived(const char *memory, size_t size, size_t offset, size_t base_offset) {
    char *expected = random_bytes(SIZE, 2);
    memcpy(expected + base_offset, contents + offset, size);
    check_memory(memory, expected, SIZE);
    free(expected);
}

/* This holds even for the first submission to a stream that is not registered. */
static void submission_does_not_wait(void) {
    char *memory = fresh_memory();
    late_arguments late = {SIZE, 0, 0, 0};
    close_gate();
    QUEUE(CUFILE_READ, handle, memory, &late, stream);
    usleep(50000);
    CHECK_EQUAL(late.result, NO_RESULT);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_DRIVER_CLOSING);
    open_gate();
    CHECK_EQUAL(late.result, SIZE);
    check_memory(memory, contents, SIZE);
}

static void flags_fix_arguments_at_submission(void) {
    for (unsigned flags = 0; flags < 8; flags++) {
        char *memory = fresh_memory();
        late_arguments late = {5000, 10, 20, 0};
        CHECK_CUFILE(cuFileStreamRegister(stream, flags), CU_FILE_SUCCESS);
        CHECK_CUFILE(cuFileStreamRegister(stream, 7 - flags), CU_FILE_INVALID_VALUE);
        close_gate();
        QUEUE(CUFILE_READ, handle, memory, &late, stream);
        late = (late_arguments){3000, 111, 222, NO_RESULT};
        ++*gate;
        CHECK_CUFILE(cuFileStreamDeregister(stream), CU_FILE_SUCCESS);
        CHECK_EQUAL(late.result, flags & CU_FILE_STREAM_FIXED_FILE_SIZE ? 5000 : 3000);
        check_only_arrived(memory, late.result, flags & CU_FILE_STREAM_FIXED_FILE_OFFSET ? 10 : 111,
                           flags & CU_FILE_STREAM_FIXED_BUF_OFFSET ? 20 : 222);
    }
    CHECK_CUFILE(cuFileStreamDeregister(stream), CU_FILE_INVALID_VALUE);
}

/* An index in one file says what to read from another, and the host never looks at it. */
static void earlier_work_supplies_arguments(void) {
    const late_arguments index = {1234, 70001, 3, 0};
    CUfileHandle_t indexed = register_file(scratch_file((const char *)&index, sizeof index));
    char *memory = fresh_memory(), *staging = allocate_on_device(sizeof index);
    late_arguments first = {sizeof index, 0, 0, 0}, *second = allocate_pinned(sizeof index);
    *second = (late_arguments){SIZE, -1, -1, 0};
    CHECK_CUFILE(cuFileStreamRegister(stream, 0), CU_FILE_SUCCESS);
    close_gate();
    QUEUE(CUFILE_READ, indexed, staging, &first, stream);
    CHECK_OK(call_cuMemcpyDtoHAsync(second, (CUdeviceptr)staging, offsetof(late_arguments, result), stream));
    QUEUE(CUFILE_READ, handle, memory, second, stream);
    open_gate();
    CHECK_EQUAL(second->result, 1234);
    check_only_arrived(memory, 1234, 70001, 3);
    CHECK_CUFILE(cuFileStreamDeregister(stream), CU_FILE_SUCCESS);
}

static ssize_t outcome_of(CUfileOpcode_t opcode, CUfileHandle_t file, void *memory, late_arguments late) {
    QUEUE(opcode, file, memory, &late, stream);
    CHECK_OK(call_cuStreamSynchronize(stream));
    return late.result;
}

static void short_reads_touch_nothing_beyond(void) {
    const size_t lengths[] = {0, 1, 15, 4096, 600001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        char *memory = fresh_memory();
        late_arguments late = {SIZE - 5, SIZE - lengths[i], 5, 0};
        CHECK_EQUAL(outcome_of(CUFILE_READ, handle, memory, late), lengths[i]);
        check_only_arrived(memory, lengths[i], late.offset, 5);
    }
}

static void failures_arrive_in_the_result(void) {
    char *memory = fresh_memory();
    CUfileHandle_t read_only = register_file(reopen(scratch_file("x", 1), O_RDONLY));
    CHECK_EQUAL(outcome_of(CUFILE_WRITE, read_only, memory, (late_arguments){9, 0, 0, 0}), -1);
    CHECK_EQUAL(outcome_of(CUFILE_READ, handle, memory, (late_arguments){9, -1, 0, 0}), -5022);
    CHECK_EQUAL(outcome_of(CUFILE_READ, handle, memory, (late_arguments){9, 0, -1, 0}), -5022);
    CHECK_EQUAL(outcome_of(CUFILE_READ, handle, memory, (late_arguments){SIZE, 0, 1, 0}), -5016);
    CHECK_CUFILE(cuFileBufRegister(memory, 8, 0), CU_FILE_SUCCESS);
    CHECK_EQUAL(outcome_of(CUFILE_READ, handle, memory, (late_arguments){9, 0, 0, 0}), -5016);
    CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_SUCCESS);

    late_arguments grown = {9, 0, 0, 0};
    close_gate();
    QUEUE(CUFILE_READ, handle, memory, &grown, stream);
    grown.size = 10;
    open_gate();
    CHECK_EQUAL(grown.result, -5022);
    check_memory(memory, background, SIZE);

    CHECK_CUFILE(try_queue(CUFILE_READ, NULL, memory, &grown, stream), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(try_queue(CUFILE_READ, handle, NULL, &grown, stream), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(try_queue(CUFILE_READ, &grown, memory, &grown, stream), CU_FILE_HANDLE_NOT_REGISTERED);
    CHECK_CUFILE(cuFileReadAsync(handle, memory, (size_t *)memory, &grown.offset, &grown.base_offset,
                                 &grown.result, stream),
                 CU_FILE_INVALID_VALUE);
    CHECK_CONTAINS(cupric_error_message(), "size is to device memory");
}

static void default_streams(void) {
    const CUstream defaults[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        char *memory = allocate_on_device(SIZE);
        late_arguments late = {100, 7, 9, 0};
        CHECK_OK(call_cuMemcpyHtoDAsync((CUdeviceptr)memory, background, SIZE, defaults[i]));
        QUEUE(CUFILE_READ, handle, memory, &late, defaults[i]);
        if (defaults[i])
            CHECK_OK(call_cuStreamSynchronize(defaults[i]));
        CHECK_EQUAL(late.result, 100);
        check_only_arrived(memory, 100, 7, 9);
    }
}

static void a_waiting_stream_holds_nothing(void) {
    enum { WAITING = 40 };
    char *memory = fresh_memory(), *other_memory = fresh_memory();
    CUstream other = create_stream();
    late_arguments held[WAITING], passing = {SIZE, 0, 0, 0};
    CHECK_EQUAL(cuFileRead(handle, other_memory, SIZE, 0, 0), SIZE);
    CHECK_CUFILE(cuFileStreamRegister(other, 0), CU_FILE_SUCCESS);
    close_gate();
    for (int i = 0; i < WAITING; i++) {
        held[i] = (late_arguments){SIZE, SIZE - 100, 0, 0};
        QUEUE(CUFILE_READ, handle, memory, &held[i], stream);
    }
    QUEUE(CUFILE_READ, handle, other_memory, &passing, other);
    CHECK_CUFILE(cuFileStreamDeregister(other), CU_FILE_SUCCESS);
    CHECK_EQUAL(passing.result, SIZE);
    CHECK_EQUAL(cuFileRead(handle, other_memory, SIZE, 0, 0), SIZE);
    CHECK_EQUAL(held[0].result, NO_RESULT);
    open_gate();
    CHECK_EQUAL(held[WAITING - 1].result, 100);
}

/* More streams than the GPU has queues or the engine has staging buffers. Each passes the bytes on to the
 * next through the file. */
static void streams_wait_on_each_other(void) {
    enum { STREAMS = 40, PART = 30001 };
    CUfileHandle_t chain = register_file(scratch_file(contents, PART));
    char *memory = allocate_on_device(STREAMS * PART);
    late_arguments reads[STREAMS], writes[STREAMS];
    CUstream streams[STREAMS];
    CUevent written;
    CHECK_OK(call_cuEventCreate(&written, CU_EVENT_DISABLE_TIMING));
    for (int i = 0; i < STREAMS; i++)
        streams[i] = create_stream();
    CHECK_CUFILE(cuFileStreamRegister(stream, 0), CU_FILE_SUCCESS);
    close_gate();
    CHECK_OK(call_cuEventRecord(written, stream));
    for (int i = 0; i < STREAMS; i++) {
        reads[i] = (late_arguments){PART, i * PART, i * PART, 0};
        writes[i] = (late_arguments){PART, (i + 1) * PART, i * PART, 0};
        CHECK_OK(call_cuStreamWaitEvent(streams[i], written, 0));
        QUEUE(CUFILE_READ, chain, memory, &reads[i], streams[i]);
        QUEUE(CUFILE_WRITE, chain, memory, &writes[i], streams[i]);
        CHECK_OK(call_cuEventRecord(written, streams[i]));
    }
    ++*gate;
    /* The driver may hold its locks for as long as this waits. */
    CHECK_OK(call_cuMemFree((CUdeviceptr)allocate_on_device(64 * MIB)));
    CHECK_OK(call_cuEventSynchronize(written));
    for (int i = 0; i < STREAMS; i++) {
        CHECK(reads[i].result == PART && writes[i].result == PART);
        check_memory(memory + i * PART, contents, PART);
        CHECK_OK(call_cuStreamDestroy(streams[i]));
    }
    CHECK_CUFILE(cuFileStreamDeregister(stream), CU_FILE_SUCCESS);
}

static void read_on_own_stream(int index) {
    use_first_device();
    CUstream own = create_stream();
    char *memory = fresh_memory();
    late_arguments late = {SIZE - index, index, 0, 0};
    QUEUE(CUFILE_READ, handle, memory, &late, own);
    CHECK_OK(call_cuStreamSynchronize(own));
    CHECK_EQUAL(late.result, SIZE - index);
    check_only_arrived(memory, SIZE - index, index, 0);
    CHECK_OK(call_cuMemFree((CUdeviceptr)memory));
    CHECK_OK(call_cuStreamDestroy(own));
}

static void many_streams_at_once(void) {
    run_together(24, read_on_own_stream);
}

static void contexts_come_and_go(void) {
    char *outside = fresh_memory();
    for (int round = 0; round < 3; round++) {
        CUcontext context, current;
        CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
        CUstream own = create_stream();
        char *memory = fresh_memory();
        late_arguments late = {999, 1, 2, 0};
        CHECK_CUFILE(try_queue(CUFILE_READ, handle, outside, &late, own), CU_FILE_CUDA_CONTEXT_MISMATCH);
        CHECK_OK(call_cuCtxPopCurrent(&current));
        QUEUE(CUFILE_READ, handle, memory, &late, own);
        CHECK(call_cuCtxGetCurrent(&current) == CUPRIC_OK && current != context);
        CHECK_OK(call_cuCtxPushCurrent(context));
        CHECK_OK(call_cuStreamSynchronize(own));
        check_only_arrived(memory, 999, 1, 2);
        CHECK_OK(call_cuCtxDestroy(context));
    }
}

static void first_submission_after_a_reset(void) {
    CHECK_OK(call_cuDevicePrimaryCtxReset(0));
    use_first_device();
    stream = create_stream();
    gate = allocate_pinned(sizeof *gate);
    handle = register_file(scratch_file(contents, SIZE));
    submission_does_not_wait();
}

/* A blocking transfer is no part of the capture, so it must not spoil it, even when it is the first. */
static void capture_refuses_only_its_own_stream(void) {
    char *memory = fresh_memory();
    late_arguments late = {SIZE, 0, 0, 0};
    CUstream other = create_stream();
    CUgraph graph;
    CHECK_OK(call_cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK_CUFILE(try_queue(CUFILE_READ, handle, memory, &late, stream), CU_FILE_ASYNC_NOT_SUPPORTED);
    CHECK_EQUAL(cuFileRead(handle, memory, SIZE, 0, 0), SIZE);
    QUEUE(CUFILE_READ, register_file(scratch_file(contents, SIZE)), memory, &late, other);
    CHECK_OK(call_cuStreamEndCapture(stream, &graph));
    CHECK_OK(call_cuStreamSynchronize(other));
    CHECK_EQUAL(late.result, SIZE);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK(call_cuThreadExchangeStreamCaptureMode(&mode) == CUPRIC_OK &&
          mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

int main(int argc, char **argv) {
    alarm(120);
    use_first_device();
    contents = random_bytes(SIZE, 1);
    background = random_bytes(SIZE, 2);
    handle = register_file(scratch_file(contents, SIZE));
    stream = create_stream();
    gate = allocate_pinned(sizeof *gate);

    CASE(submission_does_not_wait);
    CASE(flags_fix_arguments_at_submission);
    CASE(earlier_work_supplies_arguments);
    CASE(short_reads_touch_nothing_beyond);
    CASE(failures_arrive_in_the_result);
    CASE(default_streams);
    CASE(a_waiting_stream_holds_nothing);
    CASE(streams_wait_on_each_other);
    CASE(many_streams_at_once);
    CASE(capture_refuses_only_its_own_stream);
    CASE(contexts_come_and_go);
    CASE(first_submission_after_a_reset);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
}
