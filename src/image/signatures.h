/* The types of kernels' parameters, which the driver does not know, as far as an image tells them. */
#ifndef CUPRIC_IMAGE_SIGNATURES_H
#define CUPRIC_IMAGE_SIGNATURES_H

#include "image/image.h"

/* A signature is a string with one of these for each parameter. Users keep cubins that hold such strings, so
 * no letter may change its meaning. */
typedef enum {
    PARAMETER_UNKNOWN = '?',
    PARAMETER_INTEGER = 'i', /* of either sign, or an address */
    PARAMETER_POINTER = 'p',
    PARAMETER_FLOAT = 'f',
    PARAMETER_HALF = 'h',
    PARAMETER_BFLOAT16 = 'g',
    PARAMETER_STRUCT = 's', /* or anything else that is not one number */
    /* Declared as bits or as a struct, and inferred from the instructions that read it. */
    PARAMETER_USED_AS_INTEGER = 'I',
    PARAMETER_USED_AS_FLOAT = 'F',
    PARAMETER_USED_AS_HALF = 'H',
    PARAMETER_USED_AS_BFLOAT16 = 'G',
    /* Only a mangled name gives the rest. */
    PARAMETER_BOOL = 'b',
    PARAMETER_SIGNED = 'd',
    PARAMETER_UNSIGNED = 'u',
    PARAMETER_COMPLEX = 'c',
    PARAMETER_FLOAT_PAIR = 'C', /* float2 or double2, which are also CUDA's complex types */
    PARAMETER_ENUM_OR_STRUCT = 'e'
} parameter_letter;

/* Zero-initialise it, add to it, sort it, and only then search it. */
typedef struct {
    struct signature **items;
    size_t count, capacity;
} signature_table;

/* These fail only for want of memory, and pass over what is malformed. */

/* `architecture`, 90 for sm_90, chooses among a fatbin's entries. */
cupric_status signatures_add_image(signature_table *table, const void *bytes, size_t size,
                                   unsigned architecture);
/* From a host object file, or a static library of them. */
cupric_status signatures_add_host_file(signature_table *table, const void *bytes, size_t size,
                                       unsigned architecture);

void signatures_sort(signature_table *table);

/* The first that was added for the kernel, or null. */
const char *signatures_find(const signature_table *table, const char *kernel);

/* Whether a cubin has a kernel of which neither the table nor its name tells anything. */
bool signatures_lack_unmangled(const signature_table *table, const void *cubin, size_t size);

void signatures_clear(signature_table *table);

/* Appends the signatures of a cubin's kernels to it, as text after the end of the ELF file, where no driver
 * or tool looks. `*cubin` is from malloc, and is left with a NUL after `*size` bytes. */
cupric_status signatures_append(const signature_table *table, char **cubin, size_t *size);

#endif
