/* Reading a kernel's signature from its C++ name, as the Itanium ABI mangles it. The name is untrusted. */
#ifndef CUPRIC_IMAGE_MANGLED_NAME_H
#define CUPRIC_IMAGE_MANGLED_NAME_H

#include "image/signatures.h"

typedef struct {
    parameter_letter letter;
    size_t size; /* 0 if the name does not tell */
} mangled_parameter;

/* Fills in `count` parameters, which are all unknown unless the name is that of a function with exactly that
 * many. Fails only when out of memory. */
cupric_status mangled_name_read(const char *name, mangled_parameter *parameters, size_t count);

#endif
