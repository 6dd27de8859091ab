/* Fatbins: a header, then entries that each hold one image for one architecture. */
#ifndef CUPRIC_IMAGE_FATBIN_H
#define CUPRIC_IMAGE_FATBIN_H

#include "image/image.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

/* The fatbin's parts of image_open and image_choose. */
cupric_status fatbin_measure(const unsigned char *bytes, size_t available, size_t *size);
cupric_status fatbin_choose(const image *fatbin, unsigned architecture, image_choice *chosen);

#endif
