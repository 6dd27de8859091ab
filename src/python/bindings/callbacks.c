/* Callbacks that run with the GIL keep, as compiled extensions written for NVIDIA's bindings expect. The
 * library gets one of our trampolines, and as its user data the caller's function and data. api/ names these
 * wrappers. */
#include "python/bindings/call.h"

#include "loader/calls.h"

#include <search.h>

api_wrapper add_stream_callback, launch_host_function, register_notification, register_log_callback;

#if PY_VERSION_HEX < 0x030D0000
#define Py_IsFinalizing _Py_IsFinalizing
#endif

typedef struct {
    any_function function;
    void *data;
    bool runs_once;
} closure;

/* Once the interpreter is shutting down, a thread that asks for the GIL never returns, so the callback then
 * runs without it. */
#define TRAMPOLINE(name, type, parameters, ...)                                                \
    static void name parameters {                                                              \
        closure called = *(closure *)own;                                                      \
        if (called.runs_once)                                                                  \
            free(own);                                                                         \
        bool has_interpreter = Py_IsInitialized() && !Py_IsFinalizing();                       \
        PyGILState_STATE before = has_interpreter ? PyGILState_Ensure() : PyGILState_UNLOCKED; \
        ((type)called.function)(__VA_ARGS__);                                                  \
        if (has_interpreter)                                                                   \
            PyGILState_Release(before);                                                        \
    }

TRAMPOLINE(run_host_function, CUhostFn, (void *own), called.data)
TRAMPOLINE(run_driver_callback, CUstreamCallback, (CUstream stream, CUresult status, void *own), stream,
           status, called.data)
TRAMPOLINE(run_runtime_callback, cudaStreamCallback_t, (cudaStream_t stream, cudaError_t status, void *own),
           stream, status, called.data)
TRAMPOLINE(run_driver_notification, CUasyncCallback,
           (CUasyncNotificationInfo * info, void *own, CUasyncCallbackHandle handle), info, called.data,
           handle)
TRAMPOLINE(run_runtime_notification, cudaAsyncCallback,
           (cudaAsyncNotificationInfo_t * info, void *own, cudaAsyncCallbackHandle_t handle), info,
           called.data, handle)
TRAMPOLINE(run_log_callback, CUlogsCallback, (void *own, CUlogLevel level, char *message, size_t length),
           called.data, level, message, length)

static int compare_closures(const void *first, const void *second) {
    return memcmp(first, second, offsetof(closure, runs_once));
}

/* A closure that may run again is never freed, as nothing says when the library has finished with it. So
 * equal ones are shared. The GIL guards the tree. */
static closure *closure_for(closure wanted) {
    static void *lasting;
    closure *made = malloc(sizeof *made);
    if (made)
        *made = wanted;
    if (!made || wanted.runs_once)
        return made;
    closure **found = tsearch(made, &lasting, compare_closures);
    if (!found || *found != made)
        free(made);
    return found ? *found : NULL;
}

/* The function is the parameter `at`, and its data the next. */
static PyObject *call_with_trampoline(api_call *call, int at, any_function trampoline, bool runs_once) {
    if (!call->words[at].pointer)
        return call_finish(call);
    closure *own =
        closure_for((closure){(any_function)call->words[at].pointer, call->words[at + 1].pointer, runs_once});
    if (!own)
        return PyErr_NoMemory();
    call->words[at].pointer = (void *)trampoline;
    call->words[at + 1].pointer = own;
    bool is_called = call_invoke(call) == 0;
    if (runs_once && !(is_called && call_succeeded(call)))
        free(own);
    return is_called ? call_result(call) : NULL;
}

PyObject *add_stream_callback(api_call *call) {
    bool is_driver = call->function->symbol == SYMBOL_cuStreamAddCallback;
    return call_with_trampoline(
        call, 1, is_driver ? (any_function)run_driver_callback : (any_function)run_runtime_callback, true);
}

/* True also if the question fails. It goes to the library that is being called, since the driver and the
 * runtime may mean different streams by the default one. */
static bool may_be_captured(const api_call *call) {
    CUstream stream = call->words[0].pointer;
    any_function function;
    if (call->function->symbol == SYMBOL_cuLaunchHostFunc) {
        CUstreamCaptureStatus status;
        return call_cuStreamIsCapturing(stream, &status) != CUPRIC_OK ||
               status != CU_STREAM_CAPTURE_STATUS_NONE;
    }
    cudaStreamCaptureStatus status;
    return cupric__resolve(SYMBOL_cudaStreamIsCapturing, &function) != CUPRIC_OK ||
           ((PFN_cudaStreamIsCapturing)function)(stream, &status) != cudaSuccess ||
           status != cudaStreamCaptureStatusNone;
}

/* A host function that is captured into a graph runs at every launch of that graph. */
PyObject *launch_host_function(api_call *call) {
    bool runs_once;
    WITHOUT_GIL(runs_once = !may_be_captured(call));
    return call_with_trampoline(call, 1, (any_function)run_host_function, runs_once);
}

PyObject *register_notification(api_call *call) {
    bool is_driver = call->function->symbol == SYMBOL_cuDeviceRegisterAsyncNotification;
    return call_with_trampoline(
        call, 1, is_driver ? (any_function)run_driver_notification : (any_function)run_runtime_notification,
        false);
}

PyObject *register_log_callback(api_call *call) {
    return call_with_trampoline(call, 0, (any_function)run_log_callback, false);
}
