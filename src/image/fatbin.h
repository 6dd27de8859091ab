/* Fatbins: a header, then entries that each hold one image for one architecture. */
#ifndef CUPRIC_IMAGE_FATBIN_H
#define CUPRIC_IMAGE_FATBIN_H

#include "image/bytes.h"
#include "image/image.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

/* The fatbin's parts of image_open and image_choose. */
cupric_status fatbin_measure(const unsigned char *bytes, size_t available, size_t *size);
cupric_status fatbin_choose(const image *fatbin, unsigned architecture, image_choice *chosen);

/* Calls `visit` with the cubin and then the PTX that suit the architecture best; if no PTX does, with any.
 * Passes over an entry that cannot be expanded, unless that is for want of memory. */
typedef cupric_status fatbin_entry_visitor(void *argument, byte_range contents);
cupric_status fatbin_visit_entries(const image *fatbin, unsigned architecture, fatbin_entry_visitor *visit,
                                   void *argument);

bool fatbin_has_lto_ir(const image *fatbin, unsigned architecture);

#endif
