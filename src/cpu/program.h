/* Turning an image into parsed code. */
#ifndef CUPRIC_CPU_PROGRAM_H
#define CUPRIC_CPU_PROGRAM_H

#include "cpu/jit.h"
#include "image/image.h"

/* An image that is in the program's memory, whose size the driver API does not give, or one read from a file.
 */
typedef struct {
    const void *bytes;
    size_t size;
    void *owned;
} image_source;

static inline image_source image_in_memory(const void *bytes) {
    return (image_source){bytes, IMAGE_MAX_SIZE, NULL};
}

/* The caller frees `owned`, even after a failure. */
CUresult image_from_file(const char *path, image_source *source);

/* For what a call of the image layer gave. */
CUresult image_result(cupric_status status);

/* `program` starts as zeros, and the caller clears it even after a failure. Fills the options' outputs. */
CUresult program_load(image_source source, const jit_options *options, ptx_program *program);

/* Each gives an index: among the program's kernels, or among its variables. */
CUresult program_find_kernel(const ptx_program *program, const char *name, size_t *index);
CUresult program_find_variable(const ptx_program *program, const char *name, size_t *index);

#endif
