/* The one device, and what it can hold. */
#ifndef CUPRIC_CPU_DEVICE_H
#define CUPRIC_CPU_DEVICE_H

#include "cpu/result.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_BLOCK_Z = 64, MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535 };
enum { MAX_SHARED_OPT_IN = 227 * 1024, RESERVED_SHARED_BYTES = 1024 };
enum { MULTIPROCESSOR_THREADS = 2048, MULTIPROCESSOR_BLOCKS = 32, MULTIPROCESSOR_REGISTERS = 65536 };
enum { MULTIPROCESSOR_SHARED_BYTES = MAX_SHARED_OPT_IN + RESERVED_SHARED_BYTES };
enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

CUresult device_check_initialised(void);

/* Also checks that cuInit has run. */
CUresult device_check(CUdevice device);

/* Both are fixed by cuInit. */
unsigned device_cores(void);
size_t device_total_memory(void);

#endif
