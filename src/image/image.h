/* Reading code images: PTX text and cubins. The bytes are untrusted, and need no alignment. */
#ifndef CUPRIC_IMAGE_IMAGE_H
#define CUPRIC_IMAGE_IMAGE_H

#include "base/util.h"

#include <cupric/status.h>

#define IMAGE_MAX_SIZE (1024 * MIB)

typedef enum { IMAGE_PTX, IMAGE_CUBIN } image_kind;

/* A view of the caller's bytes. */
typedef struct {
    image_kind kind;
    const unsigned char *bytes;
    size_t size; /* for PTX, without the terminator */
} image;

/* Recognises and measures an image, and checks that all its parts lie within `available` bytes. The driver
 * API passes images without a size: then give IMAGE_MAX_SIZE, and only what the image claims is read.
 * CUPRIC_UNSUPPORTED for a fatbin, CUPRIC_INVALID_ARGUMENT for anything malformed. */
cupric_status image_open(const void *bytes, size_t available, image *opened);

/* Copies out the next unit of PTX as a string, which the caller frees, or gives null after the last.
 * `*cursor` starts at 0. A cubin has one unit for each of its sources that was built with line information.
 */
cupric_status image_next_ptx(const image *opened, size_t *cursor, char **text);

#endif
