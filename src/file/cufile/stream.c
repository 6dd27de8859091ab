/* Stream-ordered reads and writes. */
#include "file/cufile/io.h"
#include "file/cufile/registry.h"
#include "file/cufile/session.h"
#include "file/relaxed.h"
#include "file/stream/work.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    io_request request; /* has the values from submission until bind_arguments updates them */
    const size_t *size;
    const off_t *file_offset, *base_offset;
    ssize_t *result;
    unsigned fixed; /* the CU_FILE_STREAM_FIXED_ flags that the stream was registered with */
} stream_request;

/* When the stream reaches the request */

static bool bind_arguments(stream_request *self) {
    transfer *transfer = &self->request.transfer;
    size_t bound = transfer->size;
    if (!(self->fixed & CU_FILE_STREAM_FIXED_FILE_SIZE))
        transfer->size = *self->size;
    if (!(self->fixed & CU_FILE_STREAM_FIXED_FILE_OFFSET))
        transfer->offset = *self->file_offset;
    if (!(self->fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET))
        transfer->base_offset = (size_t)*self->base_offset;
    if (transfer->size > bound)
        self->request.failure =
            FAULT(CU_FILE_INVALID_VALUE, "the size has grown from %zu to %zu since submission", bound,
                  transfer->size);
    return !self->request.failure;
}

static void run(void *argument, copy_backend *backend) {
    stream_request *self = argument;
    if (bind_arguments(self))
        io_run(&self->request, backend);
}

static ssize_t outcome_of(const io_request *request) {
    if (request->failure == CU_FILE_INVALID_MAPPING_RANGE ||
        request->failure == CU_FILE_CUDA_POINTER_RANGE_ERROR)
        return -CU_FILE_INVALID_MAPPING_SIZE;
    if (request->failure)
        return request->failure > CUFILEOP_BASE_ERR ? -request->failure : -1;
    return (ssize_t)request->done;
}

static void retire(stream_request *self) {
    session_lock();
    io_retire(&self->request);
    session_unlock();
}

static void finish(void *argument, cupric_status status) {
    stream_request *self = argument;
    if (status != CUPRIC_OK)
        self->request.failure = (int)result_of(status).err;
    retire(self);
    /* A wait on a failed stream returns without waiting for us, so the result's storage may be gone. */
    if (status != CUPRIC_DRIVER_ERROR)
        __atomic_store_n(self->result, outcome_of(&self->request),
                         __ATOMIC_RELEASE); /* a program may poll it */
    free(self);
}

/* Submitting */

static CUfileError_t refuse_if_capturing(CUstream stream) {
    CUstreamCaptureStatus capture;
    TRY_CUFILE(result_of(call_cuStreamIsCapturing(stream, &capture)));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return REFUSE(CU_FILE_ASYNC_NOT_SUPPORTED, "file I/O cannot be captured into a graph");
    return SUCCESS;
}

/* Finds the context to make current for calls on the stream. It may be a green one. */
static CUfileError_t find_context(CUstream stream, CUcontext *context) {
    if (!loader_driver_is_present())
        return REFUSE(CU_FILE_INVALID_VALUE, "%p is no stream: the process has no CUDA driver",
                      (void *)stream);
    return result_of(call_cuStreamGetCtx(stream, context));
}

/* The copy kernel runs in the stream's context, and a fault in it would end all work there. So this first
 * checks that the context can access the memory. */
static CUfileError_t check_kernel_access(const io_request *request, CUcontext context, CUdevice device) {
    const memory_info *memory = &request->memory;
    if (!memory->is_device || memory->is_managed || memory->is_virtual)
        return SUCCESS;
    if (memory->context && memory->context != context && memory->device == device)
        return REFUSE(CU_FILE_CUDA_CONTEXT_MISMATCH, "the buffer belongs to another context than the stream");
    CUdeviceptr mapped;
    if (call_cuPointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, request->transfer.base) !=
        CUPRIC_OK)
        return REFUSE(CU_FILE_CUDA_CONTEXT_MISMATCH, "the stream's context cannot access the buffer: %s",
                      cupric_error_message());
    return SUCCESS;
}

/* The driver cannot be called once the stream has reached the transfer, and the buffer offset may not be
 * known until then. So this measures the memory for every offset that is possible. */
static void locate_for(CUdevice device, stream_request *self) {
    io_request *request = &self->request;
    const transfer *transfer = &request->transfer;
    size_t size = request->registered ? request->registered : SIZE_MAX;
    if (self->fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET)
        size = transfer->size;
    memory_locate(transfer->base, &request->memory);
    memory_measure(&request->memory, transfer->base, transfer->base_offset, size, !transfer->is_write,
                   device);
}

static CUfileError_t queue_in_current_context(CUstream stream, stream_request *self) {
    io_request *request = &self->request;
    CUcontext context;
    CUdevice device;
    TRY_CUFILE(refuse_if_capturing(stream));
    TRY_CUFILE(result_of(memory_context_of(stream, &context)));
    TRY_CUFILE(result_of(call_cuCtxGetDevice(&device)));
    locate_for(device, self);
    TRY_CUFILE(check_kernel_access(request, context, device));
    stream_work work = {.run = run, .finish = finish, .argument = self, .threads = 1};
    if (request->memory.is_device) {
        transfer longest = request->transfer;
        longest.size = min_size(longest.size, request->memory.available);
        work.threads = engine_threads_for(&longest);
        work.most_copies = engine_most_chunks(&longest, KERNEL_CHUNK);
    }
    return result_of(stream_work_queue(context, stream, &work));
}

static void stop_waiting(void) {
    session_lock();
    registry_stop_waiting();
    session_unlock();
}

/* Streams stop for good when the driver's exit handler runs, so a cuFileHandleDeregister after that must not
 * wait for them. The driver registered its handler before this one, so this one runs first. */
static void watch_exit(void) {
    atexit(stop_waiting);
}

/* After a success the stream owns the request. */
static CUfileError_t queue(CUstream stream, stream_request *self) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUcontext context;
    TRY_CUFILE(find_context(stream, &context));
    TRY_CUFILE(result_of(call_cuCtxPushCurrent(context)));
    pthread_once(&once, watch_exit);
    CUfileError_t result = queue_in_current_context(stream, self);
    context_pop();
    return result;
}

/* Without a context there is no default stream, and so nothing to wait for. */
static CUfileError_t wait_for(CUstream stream) {
    CUcontext context = NULL;
    if (!stream && (!loader_driver_is_present() || call_cuCtxGetCurrent(&context) != CUPRIC_OK || !context))
        return SUCCESS;
    TRY_CUFILE(find_context(stream, &context));
    capture_guard guard;
    TRY_CUFILE(result_of(relaxed_enter(context, &guard)));
    CUfileError_t result = refuse_if_capturing(stream);
    if (succeeded(result))
        result = result_of(call_cuStreamSynchronize(stream));
    relaxed_leave(guard, CUPRIC_OK);
    return result;
}

/* cuFile defines the null stream as asking for a blocking transfer. */
static CUfileError_t run_now(stream_request *self) {
    TRY_CUFILE(wait_for(NULL));
    if (bind_arguments(self)) {
        engine_locate(&self->request.transfer, &self->request.memory);
        io_run(&self->request, NULL);
    }
    finish(self, CUPRIC_OK);
    return SUCCESS;
}

static CUfileError_t check_pointers(CUfileHandle_t fh, const stream_request *given) {
    const struct {
        const void *address;
        const char *name;
    } pointers[] = {{given->size, "size"},
                    {given->file_offset, "file offset"},
                    {given->base_offset, "buffer offset"},
                    {given->result, "result"}};
    if (!fh || !given->request.transfer.base)
        return REFUSE(CU_FILE_INVALID_VALUE, "the %s is null", fh ? "buffer" : "file handle");
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        memory_info memory;
        memory_locate((uintptr_t)pointers[i].address, &memory);
        if (!pointers[i].address || (memory.is_device && !memory.is_managed))
            return REFUSE(CU_FILE_INVALID_VALUE, "the pointer to the %s is %s", pointers[i].name,
                          pointers[i].address ? "to device memory, not host memory" : "null");
    }
    return SUCCESS;
}

static CUfileError_t admit(CUfileHandle_t fh, CUstream stream, stream_request *self) {
    transfer *transfer = &self->request.transfer;
    self->fixed = registry_stream_flags(stream);
    transfer->size = *self->size;
    /* An offset that is not fixed may still be written by earlier work in the stream, so it is not read
     * now. */
    if (self->fixed & CU_FILE_STREAM_FIXED_FILE_OFFSET)
        transfer->offset = *self->file_offset;
    if (self->fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET)
        transfer->base_offset = (size_t)*self->base_offset;
    return (CUfileError_t){(CUfileOpError)io_admit(&self->request, fh), CUDA_SUCCESS};
}

/* Runs or queues a copy of the request, which `finish` frees. */
static CUfileError_t start(CUstream stream, const stream_request *given) {
    stream_request *self = malloc(sizeof *self);
    if (!self)
        return result_of(FAIL_NO_MEMORY());
    *self = *given;
    CUfileError_t result = stream ? queue(stream, self) : run_now(self);
    if (!succeeded(result))
        free(self);
    return result;
}

static CUfileError_t submit(CUfileHandle_t fh, CUstream stream, stream_request given) {
    TRY_CUFILE(session_open_implicitly());
    TRY_CUFILE(check_pointers(fh, &given));
    TRY_CUFILE(LOCKED(admit(fh, stream, &given)));
    CUfileError_t result = start(stream, &given);
    if (!succeeded(result)) {
        given.request.failure = (int)result.err;
        retire(&given);
    }
    return result;
}

CUfileError_t cupric__cuFileReadAsync(CUfileHandle_t fh, void *bufPtr_base, size_t *size_p,
                                      off_t *file_offset_p, off_t *bufPtr_offset_p, ssize_t *bytes_read_p,
                                      CUstream stream) {
    io_request request = io_describe(false, bufPtr_base, 0, 0, 0);
    return submit(fh, stream,
                  (stream_request){request, size_p, file_offset_p, bufPtr_offset_p, bytes_read_p, 0});
}

CUfileError_t cupric__cuFileWriteAsync(CUfileHandle_t fh, void *bufPtr_base, size_t *size_p,
                                       off_t *file_offset_p, off_t *bufPtr_offset_p, ssize_t *bytes_written_p,
                                       CUstream stream) {
    io_request request = io_describe(true, bufPtr_base, 0, 0, 0);
    return submit(fh, stream,
                  (stream_request){request, size_p, file_offset_p, bufPtr_offset_p, bytes_written_p, 0});
}

/* Registering */

static CUfileError_t prepare(CUstream stream) {
    CUcontext context;
    TRY_CUFILE(result_of(memory_context_of(stream, &context)));
    return result_of(stream_work_prepare(context));
}

CUfileError_t cupric__cuFileStreamRegister(CUstream stream, unsigned flags) {
    TRY_CUFILE(wait_for(stream));
    if (stream)
        TRY_CUFILE(prepare(stream));
    return LOCKED(registry_add_stream(stream, flags));
}

/* The stream is deregistered even if it has failed. */
CUfileError_t cupric__cuFileStreamDeregister(CUstream stream) {
    TRY_CUFILE(LOCKED(registry_remove_stream(stream)));
    return wait_for(stream);
}
