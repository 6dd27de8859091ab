/* The one device, and what it can hold. */
#ifndef CUPRIC_CPU_DEVICE_DEVICE_H
#define CUPRIC_CPU_DEVICE_DEVICE_H

#include "cpu/result.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_BLOCK_Z = 64, MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535 };
enum { MAX_SHARED_OPT_IN = 227 * 1024, RESERVED_SHARED_BYTES = 1024 };
enum { MULTIPROCESSOR_THREADS = 2048, MULTIPROCESSOR_BLOCKS = 32, MULTIPROCESSOR_REGISTERS = 65536 };
enum { MULTIPROCESSOR_SHARED_BYTES = MAX_SHARED_OPT_IN + RESERVED_SHARED_BYTES };
enum { MAX_ARRAY_WIDTH = 131072, MAX_ARRAY_HEIGHT = 65536, MAX_ARRAY_3D_EXTENT = 16384 };
enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

/* The newest CUDA whose PTX the tests have run. */
enum { DRIVER_VERSION = 13050 };

/* Also fails in a forked child, and inside a host function. */
CUresult device_check_initialised(void);
void device_enter_callback(bool entering);

/* Until the end of the scope, since the driver lets a host function use a stream or an event by its handle.
 */
#define ALLOWED_IN_CALLBACKS                                                               \
    __attribute__((cleanup(device_restore_callback), unused)) const bool was_in_callback = \
        device_suspend_callback()
bool device_suspend_callback(void);
void device_restore_callback(const bool *was_inside);

/* Also checks that cuInit has run. */
CUresult device_check(CUdevice device);

/* Gives DEVICE, HOST or HOST_NUMA. The host counts as one NUMA node. */
CUresult device_check_location(const CUmemLocation *location, CUmemLocationType *place);

static inline int device_clamp_priority(int priority) {
    if (priority > LEAST_PRIORITY)
        return LEAST_PRIORITY;
    return priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
}

/* These are fixed by cuInit. */
int device_attribute(CUdevice_attribute attribute);
unsigned device_cores(void);
size_t device_total_memory(void);
/* Whether pages that are mapped and never touched count against a limit, as under `ulimit -v`. */
bool device_mappings_are_limited(void);

#endif
