#include "base/options.h"
#include "core/retained.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct cupric_buffer {
    refcount references;
    CUdeviceptr address;
    size_t size;
    cupric_memory *memory; /* null if wrapped */
    void (*free)(void *data, void *address, size_t size, cupric_stream *stream);
    void *data;
    bool is_of_graph;
    retained_object in_capture;
    /* These two may be null, and change together, under `stream_lock`. */
    cupric_stream *stream;
    CUcontext context;
};

static pthread_mutex_t stream_lock = PTHREAD_MUTEX_INITIALIZER;

cupric_status cupric_buffer_allocate(cupric_memory *memory, size_t size, cupric_stream *stream,
                                     cupric_buffer **buffer) {
    REQUIRE(memory);
    REQUIRE(buffer);
    if (memory->kind != CUPRIC_MEMORY_LEGACY_PINNED)
        REQUIRE(stream);
    cupric_buffer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_buffer){.references = 1, .size = size, .memory = memory, .stream = stream};
    cupric_status status = memory_allocate(memory, size, stream, &made->address, &made->context);
    if (status != CUPRIC_OK) {
        free(made);
        if (status == CUPRIC_DRIVER_ERROR)
            error_record(cupric_error_code(), "%s, asking for %zu bytes", cupric_error_message(), size);
        return status;
    }
    made->is_of_graph =
        memory->kind == CUPRIC_MEMORY_GRAPH || (memory->kind == CUPRIC_MEMORY_DEVICE && stream->capture);
    cupric_memory_retain(memory);
    if (stream)
        cupric_stream_retain(stream);
    *buffer = made;
    return CUPRIC_OK;
}

cupric_status cupric_buffer_create(cupric_device *device, size_t size, cupric_stream *stream,
                                   cupric_buffer **buffer) {
    REQUIRE(device);
    REQUIRE(stream);
    if (stream->device && stream->device != device)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "cannot allocate on device %d with a stream of device %d",
                    device->ordinal, stream->device->ordinal);
    return cupric_buffer_allocate(&device->memory, size, stream, buffer);
}

/* Null for a default stream while no context is current. */
static CUcontext context_of(const cupric_stream *stream) {
    CUcontext context = stream->context;
    if (!context && driver_is_ready)
        call_cuCtxGetCurrent(&context);
    return context;
}

cupric_status cupric_buffer_wrap(void *address, size_t size, const cupric_buffer_options *options,
                                 cupric_buffer **buffer) {
    REQUIRE(buffer);
    cupric_buffer_options known;
    TRY(READ_OPTIONS(cupric_buffer_options, options, &known));
    if (size > PTRDIFF_MAX || size > UINTPTR_MAX - (uintptr_t)address)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%zu bytes at %p run past the last address", size, address);
    cupric_buffer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_buffer){
        .references = 1, .address = (uintptr_t)address, .size = size, .free = known.free, .data = known.data};
    if (known.stream) {
        made->stream = cupric_stream_retain(known.stream);
        made->context = context_of(known.stream);
    }
    *buffer = made;
    return CUPRIC_OK;
}

cupric_buffer *cupric_buffer_retain(cupric_buffer *buffer) {
    refcount_retain(&buffer->references);
    return buffer;
}

static void call_free(cupric_buffer *buffer) {
    saved_error saved = error_save();
    context_guard in_context = {0};
    if (buffer->context && context_guard_begin(buffer->context, &in_context) != CUPRIC_OK)
        in_context.has_pushed = false;
    capture_guard guard = {0};
    if (driver_is_ready)
        capture_guard_begin(&guard);
    buffer->free(buffer->data, cupric_buffer_address(buffer), buffer->size, buffer->stream);
    context_guard_end(in_context, capture_guard_end(guard, CUPRIC_OK));
    error_restore(saved);
}

static void destroy(void *pointer) {
    cupric_buffer *buffer = pointer;
    cupric_stream *stream = buffer->stream;
    /* A graph cannot free what it did not allocate, and the captured work may well use this. */
    buffer->in_capture = (retained_object){.object = buffer, .release = destroy};
    if (buffer->memory && stream && stream->capture && !buffer->is_of_graph &&
        retained_list_adopt(stream, &buffer->in_capture))
        return;
    if (buffer->free)
        call_free(buffer);
    else if (buffer->memory && buffer->address)
        RELEASE_IN(buffer->context, memory_free(buffer->memory, buffer->address, stream));
    cupric_memory_release(buffer->memory);
    cupric_stream_release(stream);
    free(buffer);
}

void cupric_buffer_release(cupric_buffer *buffer) {
    if (buffer && refcount_release(&buffer->references))
        destroy(buffer);
}

cupric_status cupric_buffer_set_stream(cupric_buffer *buffer, cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(stream);
    CUcontext context = context_of(stream);
    pthread_mutex_lock(&stream_lock);
    cupric_stream *earlier = buffer->stream;
    buffer->stream = cupric_stream_retain(stream);
    if (context)
        buffer->context = context;
    pthread_mutex_unlock(&stream_lock);
    cupric_stream_release(earlier);
    return CUPRIC_OK;
}

static cupric_status follow_unless_capturing(cupric_stream *consumer, cupric_stream *producer) {
    bool is_capturing;
    TRY(cupric_stream_is_capturing(producer, &is_capturing));
    /* A graph cannot wait for work outside it. */
    if (!is_capturing)
        TRY(cupric_stream_is_capturing(consumer, &is_capturing));
    return is_capturing ? CUPRIC_OK : cupric_stream_follow(consumer, producer);
}

cupric_status cupric_buffer_share(cupric_buffer *buffer, cupric_stream *consumer) {
    REQUIRE(buffer);
    REQUIRE(consumer);
    pthread_mutex_lock(&stream_lock);
    CUcontext context = buffer->context;
    cupric_stream *producer = context && buffer->stream ? cupric_stream_retain(buffer->stream) : NULL;
    pthread_mutex_unlock(&stream_lock);
    if (!producer)
        return CUPRIC_OK;
    context_guard in_context;
    cupric_status status = context_guard_begin(context, &in_context);
    if (status == CUPRIC_OK)
        status = context_guard_end(in_context, follow_unless_capturing(consumer, producer));
    cupric_stream_release(producer);
    return status;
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
        RETURN_ON_STREAM(stream, call_cuMemsetD8Async(start, value.one, size, stream->handle));
    if (pattern_size == 2)
        RETURN_ON_STREAM(stream, call_cuMemsetD16Async(start, value.two, size / 2, stream->handle));
    RETURN_ON_STREAM(stream, call_cuMemsetD32Async(start, value.four, size / 4, stream->handle));
}

cupric_status cupric_buffer_copy(cupric_buffer *to, size_t to_offset, const cupric_buffer *from,
                                 size_t from_offset, size_t size, cupric_stream *stream) {
    REQUIRE(to);
    REQUIRE(from);
    REQUIRE(stream);
    TRY(check_range(to, to_offset, size));
    TRY(check_range(from, from_offset, size));
    if (size == 0)
        return CUPRIC_OK;
    RETURN_ON_STREAM(stream, call_cuMemcpyAsync(to->address + to_offset, from->address + from_offset, size,
                                                stream->handle));
}

static cupric_status copy_and_wait(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    if (size)
        TRY(call_cuMemcpyAsync(to, from, size, stream));
    return call_cuStreamSynchronize(stream);
}

cupric_status cupric_buffer_upload(cupric_buffer *buffer, size_t offset, const void *host, size_t size,
                                   cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(stream);
    TRY(check_range(buffer, offset, size));
    if (size)
        REQUIRE(host);
    RETURN_ON_STREAM(stream, copy_and_wait(buffer->address + offset, (uintptr_t)host, size, stream->handle));
}

cupric_status cupric_buffer_download(const cupric_buffer *buffer, size_t offset, void *host, size_t size,
                                     cupric_stream *stream) {
    REQUIRE(buffer);
    REQUIRE(stream);
    TRY(check_range(buffer, offset, size));
    if (size)
        REQUIRE(host);
    RETURN_ON_STREAM(stream, copy_and_wait((uintptr_t)host, buffer->address + offset, size, stream->handle));
}

cupric_status cupric_buffer_access(const cupric_buffer *buffer, unsigned *access, int *ordinal) {
    REQUIRE(buffer);
    REQUIRE(access);
    REQUIRE(ordinal);
    if (buffer->memory) {
        *access = cupric_memory_access(buffer->memory);
        *ordinal = buffer->memory->device ? buffer->memory->device->ordinal : -1;
        return CUPRIC_OK;
    }
    unsigned type = 0, is_managed = 0;
    int owner = -1;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    if (buffer->address && loader_driver_is_present()) {
        TRY(driver_use());
        TRY(call_cuPointerGetAttributes(3, asked, (void *[]){&type, &is_managed, &owner}, buffer->address));
    }
    *access = (type ? CUPRIC_ACCESS_DEVICE : 0) | (is_managed ? CUPRIC_ACCESS_MANAGED : 0) |
              (is_managed || type != CU_MEMORYTYPE_DEVICE ? CUPRIC_ACCESS_HOST : 0);
    *ordinal = type && owner >= 0 ? owner : -1;
    return CUPRIC_OK;
}

void *cupric_buffer_address(const cupric_buffer *buffer) {
    return (void *)(uintptr_t)buffer->address;
}

size_t cupric_buffer_size(const cupric_buffer *buffer) {
    return buffer->size;
}
