/* The letters of which a kernel's signature is made. */
#ifndef CUPRIC_IMAGE_PARAMETER_LETTER_H
#define CUPRIC_IMAGE_PARAMETER_LETTER_H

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

#endif
