/* The driver's linker. It checks that the units of PTX fit together, and puts them in a cubin of their own.
 * Safe from any thread. */
#ifndef CUPRIC_CPU_CODE_LINKER_H
#define CUPRIC_CPU_CODE_LINKER_H

#include "cpu/code/jit.h"
#include "cpu/process/object.h"

typedef struct linker linker;

extern const object_type linker_type;

/* The options' outputs are written by each later call. */
CUresult linker_create(const jit_options *options, CUlinkState *handle);

/* `name` is for messages, and may be null. */
CUresult linker_add(linker *self, CUjitInputType type, const void *bytes, size_t size, const char *name);

/* The cubin lasts as long as the linker. */
CUresult linker_complete(linker *self, void **cubin, size_t *size);

#endif
