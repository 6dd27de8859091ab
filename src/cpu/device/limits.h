/* What every device can hold, beyond the limits of the PTX engine. These are compute capability 9.0's. */
#ifndef CUPRIC_CPU_DEVICE_LIMITS_H
#define CUPRIC_CPU_DEVICE_LIMITS_H

#include <stdint.h>

enum { MAX_BLOCK_Z = 64, MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535 };
enum { MAX_SHARED_OPT_IN = 227 * 1024, RESERVED_SHARED_BYTES = 1024 };
enum { MULTIPROCESSOR_THREADS = 2048, MULTIPROCESSOR_BLOCKS = 32, MULTIPROCESSOR_REGISTERS = 65536 };
enum { MULTIPROCESSOR_SHARED_BYTES = MAX_SHARED_OPT_IN + RESERVED_SHARED_BYTES };
enum { MAX_ARRAY_WIDTH = 131072, MAX_ARRAY_HEIGHT = 65536, MAX_ARRAY_3D_EXTENT = 16384 };
enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

enum { ALLOCATION_ALIGNMENT = 512 };

static inline int clamp_priority(int priority) {
    if (priority > LEAST_PRIORITY)
        return LEAST_PRIORITY;
    return priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
}

#endif
