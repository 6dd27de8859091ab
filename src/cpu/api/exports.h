/* The two functions that libcupric_cpu.so.0 exports. Everything else is found through them. */
#ifndef CUPRIC_CPU_API_EXPORTS_H
#define CUPRIC_CPU_API_EXPORTS_H

#include "cpu/result.h"

/* Behaves as cuGetProcAddress does from CUDA 12 on. */
CUPRIC_API CUresult cupric_cpu_get_proc_address(const char *name, void **function, int version,
                                                cuuint64_t flags, CUdriverProcAddressQueryResult *found);

/* A function of the runtime API that runs on the CPU device, or null for a name that the runtime lacks. */
CUPRIC_API void *cupric_cpu_get_runtime_function(const char *name, bool has_per_thread_stream);

#endif
