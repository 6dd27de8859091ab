/* What a cubin says about its code. Each reader takes an image that image_open found to be a cubin. */
#ifndef CUPRIC_IMAGE_CUBIN_H
#define CUPRIC_IMAGE_CUBIN_H

#include "image/view.h"

enum { CUBIN_IS_KERNEL = 0x10 }; /* a bit of a symbol's st_other */

/* 90 for sm_90. */
unsigned cubin_architecture(const image *cubin);

/* Whether it has yet to be linked. */
bool cubin_is_relocatable(const image *cubin);

/* Machine code runs on later minor versions of its own major version. */
static inline bool cubin_suits(unsigned built_for, unsigned architecture) {
    return built_for / 10 == architecture / 10 && built_for <= architecture;
}

/* The index of the first section of PTX after section `after`, or 0. */
size_t cubin_next_unit(const image *cubin, size_t after);

/* The index, from 0, of the unit of PTX in the section of that name, or SIZE_MAX. An empty name means the
 * first unit. */
size_t cubin_unit_number(const image *cubin, const char *section);

typedef enum { CUBIN_REGISTERS, CUBIN_STACK_BYTES } cubin_resource;

/* Calls `visit` for each amount that the cubin states for a kernel. */
typedef void cubin_resource_visitor(void *argument, const char *kernel, cubin_resource which,
                                    uint32_t amount);
void cubin_visit_resources(const image *cubin, cubin_resource_visitor *visit, void *argument);

/* Makes a cubin that carries these units of PTX and no machine code. The caller frees `*bytes`. */
cupric_status cubin_write(char *const *units, size_t count, unsigned architecture, void **bytes,
                          size_t *size);

#endif
