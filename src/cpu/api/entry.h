/* The driver's entry points. The API description is their only list: defining cpu_cuName in this folder
 * implements cuName, and the compiler holds the definition to the type PFN_cuName. They are weak, so that one
 * left undefined is null. */
#ifndef CUPRIC_CPU_API_ENTRY_H
#define CUPRIC_CPU_API_ENTRY_H

#include "cpu/result.h"

#define X(result, name, ...) \
    __attribute__((weak, visibility("hidden"))) __typeof__(*(PFN_##name)0) cpu_##name;
DRIVER_FUNCTIONS(X)
#undef X

#endif
