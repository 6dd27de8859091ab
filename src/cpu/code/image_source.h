/* Where an image's bytes come from. */
#ifndef CUPRIC_CPU_CODE_IMAGE_SOURCE_H
#define CUPRIC_CPU_CODE_IMAGE_SOURCE_H

#include "cpu/result.h"

/* `size` bytes can be read. The image may have fewer, or be cut short. */
typedef struct {
    const void *bytes;
    size_t size;
    void *owned;
} image_source;

/* The driver API gives no size, so this takes as many bytes as the image's headers claim, or as can be read
 * if those are fewer. */
image_source image_in_memory(const void *bytes);

/* The same, but given the wrapper struct that nvcc puts round a fatbin, it follows the pointer to the fatbin.
 */
image_source image_or_wrapper(const void *bytes);

/* The caller frees `owned`, even after a failure. */
CUresult image_from_file(const char *path, image_source *source);

#endif
