/* The entry points. The API description is their only list: defining cpu_cuName implements cuName, and the
 * compiler holds the definition to the type PFN_cuName. Weak, so that one left undefined is null. */
#ifndef CUPRIC_CPU_ENTRY_H
#define CUPRIC_CPU_ENTRY_H

#include "cpu/result.h"

#define X(result, name, ...) \
    __attribute__((weak, visibility("hidden"))) __typeof__(*(PFN_##name)0) cpu_##name;
DRIVER_FUNCTIONS(X)
#undef X

/* The library's only export. Behaves as cuGetProcAddress does from CUDA 12 on. */
CUPRIC_API CUresult cupric_cpu_get_proc_address(const char *name, void **function, int version,
                                                cuuint64_t flags, CUdriverProcAddressQueryResult *found);

#endif
