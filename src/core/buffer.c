#include "core/objects.h"
#include "loader/context.h"

#include <stdlib.h>
#include <string.h>

struct cupric_buffer {
    refcount references;
    CUdeviceptr address;
    size_t size;
    cupric_device *device;
    CUcontext context;
    _Atomic(cupric_stream *) stream;
};

static cupric_status allocate(cupric_buffer *buffer, CUstream stream) {
    if (buffer->size == 0)
        return CUPRIC_OK;
    TRY(device_push_context(buffer->device, &buffer->context));
    return context_pop_after(buffer->device->has_pools
                                 ? call_cuMemAllocAsync(&buffer->address, buffer->size, stream)
                                 : call_cuMemAlloc(&buffer->address, buffer->size));
}

static void deallocate(cupric_buffer *buffer, CUstream stream) {
    if (buffer->device->has_pools) {
        call_cuMemFreeAsync(buffer->address, stream);
    } else {
        call_cuStreamSynchronize(stream);
        call_cuMemFree(buffer->address);
    }
}

cupric_status cupric_buffer_create(cupric_device *device, size_t size, cupric_stream *stream,
                                   cupric_buffer **buffer) {
    REQUIRE(device);
    REQUIRE(stream);
    REQUIRE(buffer);
    if (stream->device && stream->device != device)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "cannot allocate on device %d with a stream of device %d",
                    device->ordinal, stream->device->ordinal);
    cupric_buffer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_buffer){.references = 1, .size = size, .device = device, .stream = stream};
    cupric_status status = allocate(made, stream->handle);
    if (status != CUPRIC_OK) {
        free(made);
        return FAIL_WITH_CODE(status, cupric_error_code(), "%s, asking for %zu bytes", cupric_error_message(),
                              size);
    }
    cupric_stream_retain(stream);
    *buffer = made;
    return CUPRIC_OK;
}

cupric_buffer *cupric_buffer_retain(cupric_buffer *buffer) {
    refcount_retain(&buffer->references);
    return buffer;
}

void cupric_buffer_release(cupric_buffer *buffer) {
    if (!buffer || !refcount_release(&buffer->references))
        return;
    cupric_stream *stream = buffer->stream;
    if (buffer->address)
        CLEAN_UP_IN(buffer->context, deallocate(buffer, stream->handle));
    cupric_stream_release(stream);
    free(buffer);
}

cupric_status cupric_buffer_set_stream(cupric_buffer *buffer, cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(stream);
    cupric_stream_release(atomic_exchange(&buffer->stream, cupric_stream_retain(stream)));
    return CUPRIC_OK;
}

static cupric_status check_range(const cupric_buffer *buffer, size_t offset, size_t size) {
    if (offset > buffer->size || size > buffer->size - offset)
        return FAIL(CUPRIC_OUT_OF_RANGE, "%zu bytes at offset %zu run past a buffer of %zu", size, offset,
                    buffer->size);
    return CUPRIC_OK;
}

cupric_status cupric_buffer_fill(cupric_buffer *buffer, size_t offset, size_t size, const void *pattern,
                                 size_t pattern_size, cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(pattern);
    REQUIRE(stream);
    TRY(check_range(buffer, offset, size));
    if (pattern_size != 1 && pattern_size != 2 && pattern_size != 4)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "a fill pattern must have 1, 2 or 4 bytes, not %zu",
                    pattern_size);
    if ((offset | size) % pattern_size)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "a pattern of %zu bytes does not divide %zu bytes at offset %zu",
                    pattern_size, size, offset);
    if (size == 0)
        return CUPRIC_OK;
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
    } value = {.four = 0};
    memcpy(&value, pattern, pattern_size);
    CUdeviceptr start = buffer->address + offset;
    if (pattern_size == 1)
        return call_cuMemsetD8Async(start, value.one, size, stream->handle);
    if (pattern_size == 2)
        return call_cuMemsetD16Async(start, value.two, size / 2, stream->handle);
    return call_cuMemsetD32Async(start, value.four, size / 4, stream->handle);
}

cupric_status cupric_buffer_copy(cupric_buffer *to, size_t to_offset, const cupric_buffer *from,
                                 size_t from_offset, size_t size, cupric_stream *stream) {
    REQUIRE(to);
    REQUIRE(from);
    REQUIRE(stream);
    TRY(check_range(to, to_offset, size));
    TRY(check_range(from, from_offset, size));
    return size ? call_cuMemcpyAsync(to->address + to_offset, from->address + from_offset, size,
                                     stream->handle)
                : CUPRIC_OK;
}

cupric_status cupric_buffer_upload(cupric_buffer *buffer, size_t offset, const void *host, size_t size,
                                   cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(stream);
    TRY(check_range(buffer, offset, size));
    if (size) {
        REQUIRE(host);
        TRY(call_cuMemcpyHtoDAsync(buffer->address + offset, host, size, stream->handle));
    }
    return cupric_stream_sync(stream);
}

cupric_status cupric_buffer_download(const cupric_buffer *buffer, size_t offset, void *host, size_t size,
                                     cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(stream);
    TRY(check_range(buffer, offset, size));
    if (size) {
        REQUIRE(host);
        TRY(call_cuMemcpyDtoHAsync(host, buffer->address + offset, size, stream->handle));
    }
    return cupric_stream_sync(stream);
}

void *cupric_buffer_address(const cupric_buffer *buffer) {
    return (void *)(uintptr_t)buffer->address;
}

size_t cupric_buffer_size(const cupric_buffer *buffer) {
    return buffer->size;
}

cupric_device *cupric_buffer_device(const cupric_buffer *buffer) {
    return buffer->device;
}
