#include "file/cufile/io.h"

#include "base/clock.h"
#include "file/blocking/transfer.h"
#include "file/cufile/session.h"
#include "file/cufile/stats.h"

#include <errno.h>

int io_admit(io_request *request, CUfileHandle_t fh) {
    if (!(request->file = registry_file(fh)))
        return FAULT(CU_FILE_HANDLE_NOT_REGISTERED, "the file handle is not registered");
    request->transfer.file = request->file->ref;
    request->transfer.limits = settings_engine_limits(session_settings());
    request->registered = registry_buffer_length((void *)request->transfer.base);
    request->is_timed = stats_are_on();
    registry_begin_transfer(request->file);
    return 0;
}

static int check_registration(const io_request *request) {
    size_t offset = request->transfer.base_offset, size = request->transfer.size,
           length = request->registered;
    if ((off_t)offset < 0)
        return FAULT(CU_FILE_INVALID_VALUE, "the buffer offset %lld is negative", (long long)offset);
    if (length && (offset > length || size > length - offset))
        return FAULT(CU_FILE_INVALID_MAPPING_RANGE,
                     "%zu bytes at offset %zu run past the %zu that are registered", size, offset, length);
    return 0;
}

static int code_for(cupric_status status) {
    switch (status) {
    case CUPRIC_OK:
        return 0;
    case CUPRIC_SYSTEM_ERROR:
        return cupric_error_code();
    case CUPRIC_OUT_OF_MEMORY:
        return ENOMEM;
    case CUPRIC_INVALID_ARGUMENT:
        return CU_FILE_INVALID_VALUE;
    case CUPRIC_OUT_OF_RANGE:
        return CU_FILE_CUDA_POINTER_RANGE_ERROR;
    default:
        return CU_FILE_CUDA_DRIVER_ERROR;
    }
}

void io_run(io_request *request, copy_backend *backend) {
    const transfer *transfer = &request->transfer;
    if ((request->failure = check_registration(request)))
        return;
    uint64_t start = request->is_timed ? clock_now() : 0;
    cupric_status status = backend ? engine_run(transfer, &request->memory, backend, &request->done)
                                   : blocking_transfer(transfer, &request->memory, &request->done);
    request->failure = code_for(status);
    request->nanoseconds = request->is_timed ? clock_now() - start : 0;
    if (request->failure)
        log_failure(request->failure);
    else
        log_line(LEVEL_DEBUG, "%s %zu of %zu bytes at offset %lld", transfer->is_write ? "wrote" : "read",
                 request->done, transfer->size, (long long)transfer->offset);
}

void io_retire(const io_request *request) {
    stats_transfer(request);
    registry_end_transfer(request->file);
}

static bool admit_blocking(io_request *request, CUfileHandle_t fh) {
    session_lock();
    if (!fh || !request->transfer.base)
        request->failure = FAULT(EINVAL, "the %s is null", fh ? "buffer" : "file handle");
    else
        request->failure = io_admit(request, fh);
    if (request->failure)
        stats_transfer(request);
    session_unlock();
    return !request->failure;
}

static void perform(io_request *request, CUfileHandle_t fh) {
    if (!admit_blocking(request, fh))
        return;
    engine_locate(&request->transfer, &request->memory);
    io_run(request, NULL);
    session_lock();
    io_retire(request);
    session_unlock();
}

/* A failure gives -1, with its errno value or cuFile code in errno, as in NVIDIA's library. That holds even
 * if some bytes have moved, because callers take a short count for the end of the file, or do not check
 * it. */
static ssize_t count_or_errno(io_request request, CUfileHandle_t fh) {
    perform(&request, fh);
    if (!request.failure)
        return (ssize_t)request.done;
    errno = request.failure;
    return -1;
}

ssize_t cupric__cuFileRead(CUfileHandle_t fh, void *bufPtr_base, size_t size, off_t file_offset,
                           off_t bufPtr_offset) {
    return count_or_errno(io_describe(false, bufPtr_base, size, file_offset, bufPtr_offset), fh);
}

ssize_t cupric__cuFileWrite(CUfileHandle_t fh, const void *bufPtr_base, size_t size, off_t file_offset,
                            off_t bufPtr_offset) {
    return count_or_errno(io_describe(true, bufPtr_base, size, file_offset, bufPtr_offset), fh);
}
