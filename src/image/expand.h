/* The two compressions that fatbins use. Each fills exactly `size` bytes, or fails. */
#ifndef CUPRIC_IMAGE_EXPAND_H
#define CUPRIC_IMAGE_EXPAND_H

#include "image/bytes.h"

#include <cupric/status.h>

cupric_status expand_lz4(byte_range compressed, unsigned char *out, size_t size);

/* Uses the system's library. CUPRIC_LIBRARY_NOT_FOUND if there is none. */
cupric_status expand_zstd(byte_range compressed, unsigned char *out, size_t size);

#endif
