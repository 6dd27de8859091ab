/* Device memory, allocated and freed in stream order. Threads may share a buffer. */
#ifndef CUPRIC_BUFFER_H
#define CUPRIC_BUFFER_H

#include <cupric/stream.h>

typedef struct cupric_buffer cupric_buffer;

/* The memory is not zeroed. Later work on `stream` may use it at once; anything else, file transfers
 * included, must first wait for the stream. The buffer keeps the stream alive. A size of 0 gives a null
 * address. */
CUPRIC_API cupric_status cupric_buffer_create(cupric_device *device, size_t size, cupric_stream *stream,
                                              cupric_buffer **buffer);

CUPRIC_API cupric_buffer *cupric_buffer_retain(cupric_buffer *buffer);
/* The last release frees the memory after the work then queued on the buffer's stream. */
CUPRIC_API void cupric_buffer_release(cupric_buffer *buffer);

/* Changes the stream that the memory will be freed on. */
CUPRIC_API cupric_status cupric_buffer_set_stream(cupric_buffer *buffer, cupric_stream *stream);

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

/* For kernels and file transfers; the host must not dereference it. */
CUPRIC_API void *cupric_buffer_address(const cupric_buffer *buffer);
CUPRIC_API size_t cupric_buffer_size(const cupric_buffer *buffer);
CUPRIC_API cupric_device *cupric_buffer_device(const cupric_buffer *buffer);

#endif
