/* Streams and events, from one thread and from many. */
#include "driver_support.h"

#include <pthread.h>
#include <unistd.h>

enum { THREADS = 16, SLICE = 64 * 1024, ROUNDS = 50 };

static CUcontext context;
static CUdeviceptr slices;

static void check_stream(CUstream stream, unsigned expected_flags, int expected_priority) {
    unsigned flags;
    int priority;
    CUcontext owner;
    CHECK_OK(call_cuStreamGetFlags(stream, &flags));
    CHECK_OK(call_cuStreamGetPriority(stream, &priority));
    CHECK_OK(call_cuStreamGetCtx(stream, &owner));
    CHECK_EQUAL(flags, expected_flags);
    CHECK_EQUAL(priority, expected_priority);
    CHECK(owner == context);
    CHECK_OK(call_cuStreamSynchronize(stream));
    CHECK_OK(call_cuStreamQuery(stream));
}

static void test_streams(void) {
    int least, greatest;
    CUstream stream;
    CHECK_OK(call_cuCtxGetStreamPriorityRange(&least, &greatest));
    CHECK(greatest < least);
    check_stream(NULL, CU_STREAM_DEFAULT, 0);
    check_stream(CU_STREAM_LEGACY, CU_STREAM_DEFAULT, 0);
    check_stream(CU_STREAM_PER_THREAD, CU_STREAM_DEFAULT, 0);
    CHECK_OK(call_cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -100));
    check_stream(stream, CU_STREAM_NON_BLOCKING, greatest);
    CHECK_OK(call_cuStreamDestroy(stream));
    CHECK_OK(call_cuStreamCreateWithPriority(&stream, CU_STREAM_DEFAULT, 100));
    check_stream(stream, CU_STREAM_DEFAULT, least);
    CHECK_OK(call_cuStreamDestroy(stream));
    CHECK_RESULT(call_cuStreamCreate(&stream, 0x100), CUDA_ERROR_INVALID_VALUE);
}

static void test_events(void) {
    CUevent start, end, untimed;
    float milliseconds;
    CHECK_RESULT(call_cuEventCreate(&start, 0x100), CUDA_ERROR_INVALID_VALUE);
    CHECK_OK(call_cuEventCreate(&start, CU_EVENT_DEFAULT));
    CHECK_OK(call_cuEventCreate(&end, CU_EVENT_BLOCKING_SYNC));
    CHECK_OK(call_cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    CHECK_OK(call_cuEventQuery(start));
    CHECK_RESULT(call_cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_INVALID_HANDLE);
    CHECK_OK(call_cuEventRecord(start, NULL));
    CHECK_OK(call_cuEventSynchronize(start));
    usleep(20000);
    CHECK_OK(call_cuStreamWaitEvent(CU_STREAM_PER_THREAD, start, 0));
    CHECK_OK(call_cuEventRecord(untimed, CU_STREAM_PER_THREAD));
    CHECK_OK(call_cuEventRecord(end, CU_STREAM_PER_THREAD));
    CHECK_OK(call_cuEventSynchronize(end));
    CHECK_OK(call_cuEventElapsedTime(&milliseconds, start, end));
    CHECK(milliseconds > 15 && milliseconds < 15000);
    CHECK_RESULT(call_cuEventElapsedTime(&milliseconds, start, untimed), CUDA_ERROR_INVALID_HANDLE);

    CUcontext other;
    CHECK_OK(call_cuCtxCreate(&other, NULL, 0, 0));
    CHECK_RESULT(call_cuEventRecord(start, NULL), CUDA_ERROR_INVALID_HANDLE);
    CHECK_OK(call_cuCtxDestroy(other));
    CHECK_OK(call_cuEventDestroy(start));
    CHECK_OK(call_cuEventDestroy(end));
    CHECK_OK(call_cuEventDestroy(untimed));
}

static void *fill_slice(void *argument) {
    int index = (int)(intptr_t)argument;
    CUstream stream;
    CUevent done;
    void *staging;
    CHECK_OK(call_cuCtxSetCurrent(context));
    CHECK_OK(call_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK_OK(call_cuEventCreate(&done, CU_EVENT_DISABLE_TIMING));
    CHECK_OK(call_cuMemAllocHost(&staging, SLICE));
    for (int round = 0; round < ROUNDS; round++) {
        memset(staging, index + round, SLICE);
        CHECK_OK(call_cuMemcpyHtoDAsync(slices + (index * ROUNDS + round) * SLICE, staging, SLICE, stream));
        CHECK_OK(call_cuEventRecord(done, stream));
        CHECK_OK(call_cuEventSynchronize(done));
    }
    CHECK_OK(call_cuMemFreeHost(staging));
    CHECK_OK(call_cuEventDestroy(done));
    CHECK_OK(call_cuStreamDestroy(stream));
    return NULL;
}

static void test_many_threads(void) {
    static unsigned char actual[THREADS * ROUNDS][SLICE];
    pthread_t threads[THREADS];
    CHECK_OK(call_cuMemAlloc(&slices, sizeof actual));
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, fill_slice, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    download_and_free(actual, slices, sizeof actual);
    for (size_t i = 0; i < COUNT_OF(actual); i++)
        CHECK(actual[i][0] == i / ROUNDS + i % ROUNDS && memcmp(actual[i], actual[i] + 1, SLICE - 1) == 0);
}

int main(void) {
    context = start_device();
    test_streams();
    test_events();
    test_many_threads();
    return 0;
}
