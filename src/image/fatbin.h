/* Fatbins: a header, then entries that each hold one image for one architecture. */
#ifndef CUPRIC_IMAGE_FATBIN_H
#define CUPRIC_IMAGE_FATBIN_H

#include "image/bytes.h"
#include "image/view.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

/* What image_open does for a fatbin. */
cupric_status fatbin_measure(const unsigned char *bytes, size_t available, size_t *size);

/* The contents of the cubin or the PTX that suits the architecture best, or null bytes if none does. If they
 * had to be decompressed they are in `*expanded`, which the caller frees even after a failure. */
cupric_status fatbin_read_best(const image *fatbin, image_kind kind, unsigned architecture, void **expanded,
                               byte_range *contents);

/* Calls `visit` with the cubin and then the PTX that suit the architecture best; if no PTX does, with any.
 * Skips an entry that cannot be decompressed, unless the cause is lack of memory. */
typedef cupric_status fatbin_entry_visitor(void *argument, byte_range contents);
cupric_status fatbin_visit_entries(const image *fatbin, unsigned architecture, fatbin_entry_visitor *visit,
                                   void *argument);

bool fatbin_has_lto_ir(const image *fatbin, unsigned architecture);

#endif
