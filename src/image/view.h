/* An image that has been opened, as the reader of each format takes it. */
#ifndef CUPRIC_IMAGE_VIEW_H
#define CUPRIC_IMAGE_VIEW_H

#include "base/util.h"

#include <cupric/status.h>
#include <stdint.h>

#define IMAGE_MAX_SIZE (1024 * MIB)
#define IMAGE_MAX_EXPANDED_SIZE (256 * MIB) /* of one compressed entry in a fatbin */

typedef enum { IMAGE_PTX, IMAGE_CUBIN, IMAGE_FATBIN } image_kind;

/* A view of the caller's bytes. */
typedef struct {
    image_kind kind;
    const unsigned char *bytes;
    size_t size; /* for PTX, without the terminator */
} image;

#endif
