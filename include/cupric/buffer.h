/* Ranges of memory, allocated and freed in stream order. Threads may share a buffer. */
#ifndef CUPRIC_BUFFER_H
#define CUPRIC_BUFFER_H

#include <cupric/memory.h>

typedef struct cupric_buffer cupric_buffer;

/* Device memory, which is not zeroed. Later work on `stream` may use it at once; anything else, file
 * transfers included, must first wait for the stream. The buffer keeps the stream alive. A size of 0 gives a
 * null address. */
CUPRIC_API cupric_status cupric_buffer_create(cupric_device *device, size_t size, cupric_stream *stream,
                                              cupric_buffer **buffer);

/* Likewise from a source, which the buffer keeps alive. For legacy pinned memory `stream` may be null. */
CUPRIC_API cupric_status cupric_buffer_allocate(cupric_memory *memory, size_t size, cupric_stream *stream,
                                                cupric_buffer **buffer);

typedef struct {
    size_t struct_size;
    /* Called by the last release, with the buffer's stream, and in its context if it has one. */
    void (*free)(void *data, void *address, size_t size, cupric_stream *stream);
    void *data;
    cupric_stream *stream;
} cupric_buffer_options;

/* Takes memory of any kind from another allocator. With null `options` it is only borrowed. */
CUPRIC_API cupric_status cupric_buffer_wrap(void *address, size_t size, const cupric_buffer_options *options,
                                            cupric_buffer **buffer);

CUPRIC_API cupric_buffer *cupric_buffer_retain(cupric_buffer *buffer);
/* The last release frees the memory after the work then queued on the buffer's stream. If a graph
 * builder is capturing that stream, memory from before the capture lasts as long as the graph. */
CUPRIC_API void cupric_buffer_release(cupric_buffer *buffer);

/* Changes the stream that the memory will be freed on. The two streams are not ordered. */
CUPRIC_API cupric_status cupric_buffer_set_stream(cupric_buffer *buffer, cupric_stream *stream);

/* Makes later work on `consumer` wait for what is now queued on the buffer's stream, unless either is being
 * captured. */
CUPRIC_API cupric_status cupric_buffer_share(cupric_buffer *buffer, cupric_stream *consumer);

/* Queues a fill of `size` bytes at `offset` with a pattern of 1, 2 or 4 bytes, which must divide both. */
CUPRIC_API cupric_status cupric_buffer_fill(cupric_buffer *buffer, size_t offset, size_t size,
                                            const void *pattern, size_t pattern_size, cupric_stream *stream);

/* Queues a copy of `size` bytes. The two ranges must not overlap. */
CUPRIC_API cupric_status cupric_buffer_copy(cupric_buffer *to, size_t to_offset, const cupric_buffer *from,
                                            size_t from_offset, size_t size, cupric_stream *stream);

/* Copy `size` bytes at `offset` in the buffer from or to host memory, after the stream's queued work, and
 * block until that is done. */
CUPRIC_API cupric_status cupric_buffer_upload(cupric_buffer *buffer, size_t offset, const void *host,
                                              size_t size, cupric_stream *stream);
CUPRIC_API cupric_status cupric_buffer_download(const cupric_buffer *buffer, size_t offset, void *host,
                                                size_t size, cupric_stream *stream);

/* Who can reach the memory, as CUPRIC_ACCESS_ flags, and the ordinal of its device or -1. */
CUPRIC_API cupric_status cupric_buffer_access(const cupric_buffer *buffer, unsigned *access, int *ordinal);

/* The rest are for managed memory. */

typedef enum {
    CUPRIC_ADVICE_READ_MOSTLY,        /* ignores its location */
    CUPRIC_ADVICE_PREFERRED_LOCATION, /* one location at a time */
    CUPRIC_ADVICE_ACCESSED_BY         /* any number of them */
} cupric_advice;

CUPRIC_API cupric_status cupric_buffer_advise(cupric_buffer *buffer, cupric_advice advice,
                                              cupric_location location, bool holds);

/* The locations that the advice holds for, up to `capacity`. One that is ignored is CUPRIC_LOCATION_ANY. */
CUPRIC_API cupric_status cupric_buffer_advice(const cupric_buffer *buffer, cupric_advice advice,
                                              cupric_location *locations, size_t capacity, size_t *count);

/* Queues a move of the pages. */
CUPRIC_API cupric_status cupric_buffer_prefetch(cupric_buffer *buffer, cupric_location location,
                                                cupric_stream *stream);

/* Queues the loss of the contents, so that the pages need not be moved. Needs CUDA 13. */
CUPRIC_API cupric_status cupric_buffer_discard(cupric_buffer *buffer, cupric_stream *stream);

/* The host may dereference it only with CUPRIC_ACCESS_HOST. */
CUPRIC_API void *cupric_buffer_address(const cupric_buffer *buffer);
CUPRIC_API size_t cupric_buffer_size(const cupric_buffer *buffer);

#endif
