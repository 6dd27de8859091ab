/* The entry points. The API description is their only list: defining cpu_cuName implements cuName, and the
 * compiler holds the definition to the type PFN_cuName. Weak, so that one left undefined is null. */
#ifndef CUPRIC_CPU_API_ENTRY_H
#define CUPRIC_CPU_API_ENTRY_H

#include "cpu/result.h"

#define DECLARE_ENTRY(result, name, ...) \
    __attribute__((weak, visibility("hidden"))) __typeof__(*(PFN_##name)0) cpu_##name;
DRIVER_FUNCTIONS(DECLARE_ENTRY)

/* Defines per_thread_NAME around legacy_NAME. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define DEFINE_PER_THREAD_ENTRY(result, name, parameters, arguments) \
    static result per_thread_##name parameters {                     \
        stream_use_per_thread(true);                                 \
        result result_ = legacy_##name arguments;                    \
        stream_use_per_thread(false);                                \
        return result_;                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Behaves as cuGetProcAddress does from CUDA 12 on. */
CUPRIC_API CUresult cupric_cpu_get_proc_address(const char *name, void **function, int version,
                                                cuuint64_t flags, CUdriverProcAddressQueryResult *found);

/* The failure of a call that is not implemented. */
CUresult entry_refuse(const char *name);

#endif
