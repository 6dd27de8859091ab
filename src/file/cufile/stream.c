/* Stream-ordered reads and writes. */
#include "file/cufile/io.h"
#include "file/cufile/registry.h"
#include "file/cufile/session.h"
#include "file/relaxed.h"
#include "file/stream/work.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    io_request request; /* holds the arguments' values at submission until they are bound */
    const size_t *size;
    const off_t *file_offset, *base_offset;
    ssize_t *result;
    unsigned fixed; /* the stream's flags */
} stream_request;

/* At the request's place in the stream */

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

static void run(void *argument, carrier *carrier) {
    stream_request *self = argument;
    if (bind_arguments(self))
        io_run(&self->request, carrier);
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
        __atomic_store_n(self->result, outcome_of(&self->request), __ATOMIC_RELEASE); /* some poll it */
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

/* The one to make current for calls on the stream, which may be a green one. */
static CUfileError_t find_context(CUstream stream, CUcontext *context) {
    if (!loader_driver_is_present())
        return REFUSE(CU_FILE_INVALID_VALUE, "%p is no stream: the process has no CUDA driver",
                      (void *)stream);
    return result_of(call_cuStreamGetCtx(stream, context));
}

/* A kernel in the current context does the copying, and a fault in it would end the whole context. */
static CUfileError_t check_reach(const io_request *request, CUcontext context, CUdevice device) {
    const memory_place *place = &request->place;
    if (!place->is_device || place->is_managed || place->is_virtual)
        return SUCCESS;
    if (place->context && place->context != context && place->device == device)
        return REFUSE(CU_FILE_CUDA_CONTEXT_MISMATCH, "the buffer belongs to another context than the stream");
    CUdeviceptr mapped;
    if (call_cuPointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, request->transfer.base) !=
        CUPRIC_OK)
        return REFUSE(CU_FILE_CUDA_CONTEXT_MISMATCH, "the stream's context cannot access the buffer: %s",
                      cupric_error_message());
    return SUCCESS;
}

/* The driver cannot be asked once the transfer has begun, so this covers every offset that it may get. */
static void locate_for(CUdevice device, stream_request *self) {
    io_request *request = &self->request;
    const transfer *transfer = &request->transfer;
    size_t size = request->registered ? request->registered : SIZE_MAX;
    if (self->fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET)
        size = transfer->size;
    memory_locate(transfer->base, &request->place);
    memory_measure(&request->place, transfer->base, transfer->base_offset, size, !transfer->is_write, device);
}

static CUfileError_t queue_in_current_context(CUstream stream, stream_request *self) {
    io_request *request = &self->request;
    CUcontext context;
    CUdevice device;
    TRY_CUFILE(refuse_if_capturing(stream));
    TRY_CUFILE(result_of(memory_context_of(stream, &context)));
    TRY_CUFILE(result_of(call_cuCtxGetDevice(&device)));
    locate_for(device, self);
    TRY_CUFILE(check_reach(request, context, device));
    relay_work work = {run, finish, self, .threads = 1};
    if (request->place.is_device) {
        transfer longest = request->transfer;
        longest.size = min_size(longest.size, request->place.available);
        work.threads = engine_threads_for(&longest);
        work.most_copies = engine_most_pieces(&longest, RELAY_PIECE);
    }
    return result_of(relay_queue(context, stream, &work));
}

static void stop_waiting(void) {
    session_lock();
    registry_stop_waiting();
    session_unlock();
}

/* Streams stop when the driver's own exit handler runs, which is after this one, since that is the older. */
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
        engine_locate(&self->request.transfer, &self->request.place);
        io_run(&self->request, NULL);
    }
    finish(self, CUPRIC_OK);
    return SUCCESS;
}

static CUfileError_t check_pointers(CUfileHandle_t fh, const stream_request *given) {
    const struct {
        const void *address;
        const char *name;
    } slots[] = {{given->size, "size"},
                 {given->file_offset, "file offset"},
                 {given->base_offset, "buffer offset"},
                 {given->result, "result"}};
    if (!fh || !given->request.transfer.base)
        return REFUSE(CU_FILE_INVALID_VALUE, "the %s is null", fh ? "buffer" : "file handle");
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        memory_place place;
        memory_locate((uintptr_t)slots[i].address, &place);
        if (!slots[i].address || (place.is_device && !place.is_managed))
            return REFUSE(CU_FILE_INVALID_VALUE, "the pointer to the %s is %s", slots[i].name,
                          slots[i].address ? "to device memory, not host memory" : "null");
    }
    return SUCCESS;
}

static CUfileError_t admit(CUfileHandle_t fh, CUstream stream, stream_request *self) {
    transfer *transfer = &self->request.transfer;
    self->fixed = registry_stream_flags(stream);
    transfer->size = *self->size;
    /* The others may be for earlier work in the stream to write, so they are not even looked at. */
    if (self->fixed & CU_FILE_STREAM_FIXED_FILE_OFFSET)
        transfer->offset = *self->file_offset;
    if (self->fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET)
        transfer->base_offset = (size_t)*self->base_offset;
    return (CUfileError_t){(CUfileOpError)io_admit(&self->request, fh), CUDA_SUCCESS};
}

static CUfileError_t submit(CUfileHandle_t fh, CUstream stream, stream_request given) {
    TRY_CUFILE(session_open_implicitly());
    TRY_CUFILE(check_pointers(fh, &given));
    TRY_CUFILE(LOCKED(admit(fh, stream, &given)));
    stream_request *self = malloc(sizeof *self);
    if (self)
        *self = given;
    CUfileError_t result = !self ? result_of(FAIL_NO_MEMORY()) : stream ? queue(stream, self) : run_now(self);
    if (!succeeded(result)) {
        given.request.failure = (int)result.err;
        retire(&given);
        free(self);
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
    return result_of(relay_prepare(context));
}

CUfileError_t cupric__cuFileStreamRegister(CUstream stream, unsigned flags) {
    TRY_CUFILE(wait_for(stream));
    if (stream)
        TRY_CUFILE(prepare(stream));
    return LOCKED(registry_add_stream(stream, flags));
}

/* The registration goes even if the stream has failed. */
CUfileError_t cupric__cuFileStreamDeregister(CUstream stream) {
    TRY_CUFILE(LOCKED(registry_remove_stream(stream)));
    return wait_for(stream);
}
