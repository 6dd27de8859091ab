/* The driver calls of calls.py, made from C.
 *
 * calls.py loads this as a shared library, so that C and Python are timed on the same thread, context and
 * stream. It links to nothing of Cupric's, so it can share a process with NVIDIA's packages. */
#include "generated/driver_api.h"

/* What calls.py has made for the calls to use. */
typedef struct {
    void *(*find_function)(const char *name);
    CUstream stream;
    CUevent event;
    CUfunction idle, axpy;
    CUdeviceptr memory;
} fixture;

static double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

#define DRIVER_FUNCTIONS(X)  \
    X(cuCtxGetCurrent)       \
    X(cuDeviceGetAttribute)  \
    X(cuPointerGetAttribute) \
    X(cuStreamQuery)         \
    X(cuEventCreate)         \
    X(cuEventRecord)         \
    X(cuEventDestroy)        \
    X(cuLaunchKernel)        \
    X(cuMemAllocAsync)       \
    X(cuMemFreeAsync)

#define DECLARE(name) static PFN_##name name;
DRIVER_FUNCTIONS(DECLARE)

static fixture given;

void prepare(const fixture *made) {
    given = *made;
#define FIND(name) name = (PFN_##name)given.find_function(#name);
    DRIVER_FUNCTIONS(FIND)
}

/* Defines time_NAME, which gives the nanoseconds that `count` repeats take, or -1 if a call fails. */
#define DEFINE_TIMER(name, calls)       \
    double time_##name(int count) {     \
        double start = nanoseconds();   \
        for (int i = 0; i < count; i++) \
            if (calls)                  \
                return -1;              \
        return nanoseconds() - start;   \
    }

static CUcontext context;
static CUevent new_event;
static CUdeviceptr allocation;
static int attribute;
static float scale = 2;
static size_t length;
static void *arguments[] = {&scale, &given.memory, &given.memory, &given.memory, &length};

DEFINE_TIMER(get_context, cuCtxGetCurrent(&context))
DEFINE_TIMER(device_attribute, cuDeviceGetAttribute(&attribute, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0))
DEFINE_TIMER(pointer_attribute,
             cuPointerGetAttribute(&attribute, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, given.memory))
DEFINE_TIMER(query_stream, cuStreamQuery(given.stream))
DEFINE_TIMER(record_event, cuEventRecord(given.event, given.stream))
DEFINE_TIMER(launch_idle, cuLaunchKernel(given.idle, 1, 1, 1, 1, 1, 1, 0, given.stream, NULL, NULL))
DEFINE_TIMER(launch_axpy, cuLaunchKernel(given.axpy, 1, 1, 1, 1, 1, 1, 0, given.stream, arguments, NULL))
DEFINE_TIMER(allocate_and_free,
             cuMemAllocAsync(&allocation, 1024, given.stream) || cuMemFreeAsync(allocation, given.stream))
DEFINE_TIMER(record_new_event, cuEventCreate(&new_event, CU_EVENT_DISABLE_TIMING) ||
                                   cuEventRecord(new_event, given.stream) || cuEventDestroy(new_event))
