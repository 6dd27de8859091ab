/* Reading the signatures of kernels from PTX of any version, without parsing the rest of it. */
#ifndef CUPRIC_IMAGE_PTX_ENTRIES_H
#define CUPRIC_IMAGE_PTX_ENTRIES_H

#include "image/bytes.h"

#include <cupric/status.h>

typedef cupric_status ptx_entry_visitor(void *argument, byte_range name, byte_range signature);

/* Calls `visit` for each kernel that has a list of parameters and a body, until a call fails. A NUL ends a
 * line, as in the PTX that a cubin carries. Otherwise it fails only when out of memory. */
cupric_status ptx_visit_entries(byte_range text, ptx_entry_visitor *visit, void *argument);

#endif
