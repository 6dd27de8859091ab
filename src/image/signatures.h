/* The types of kernels' parameters, which the driver does not know, as far as an image tells them. */
#ifndef CUPRIC_IMAGE_SIGNATURES_H
#define CUPRIC_IMAGE_SIGNATURES_H

#include "image/image.h"
#include "image/parameter_letter.h"

/* Zero-initialise it, add to it, sort it, and only then search it. */
typedef struct {
    struct signature **items;
    size_t count, capacity;
} signature_table;

/* These fail only when out of memory, and skip what is malformed. */

/* `architecture`, 90 for sm_90, chooses among a fatbin's entries. */
cupric_status signatures_add_image(signature_table *table, const void *bytes, size_t size,
                                   unsigned architecture);
/* From a host object file, or a static library of them. */
cupric_status signatures_add_host_file(signature_table *table, const void *bytes, size_t size,
                                       unsigned architecture);

void signatures_sort(signature_table *table);

/* The first that was added for the kernel, or null. */
const char *signatures_find(const signature_table *table, const char *kernel);

/* Whether a cubin has a kernel that is not in the table, and whose name is not mangled. */
bool signatures_lack_unmangled(const signature_table *table, const void *cubin, size_t size);

void signatures_clear(signature_table *table);

/* Appends the signatures of a cubin's kernels to it, as text after the end of the ELF file, where no driver
 * or tool looks. `*cubin` is from malloc, and is left with a NUL after `*size` bytes. */
cupric_status signatures_append(const signature_table *table, char **cubin, size_t *size);

#endif
