/* What kind of memory an address is, and which context can copy to it. */
#ifndef CUPRIC_FILE_MEMORY_H
#define CUPRIC_FILE_MEMORY_H

#include "generated/driver_api.h"

#include <cupric/status.h>

typedef struct {
    bool is_device; /* also true of managed memory, and host memory that only a device may access */
    bool is_managed, is_pinned;
    bool is_virtual;  /* in a range from cuMemAddressReserve */
    bool is_mixed;    /* virtual, with mappings of several kinds */
    size_t available; /* from the address to the end of its device or pinned allocation, or its reservation */
    CUdevice device;
    /* Pooled and virtual memory belong to a device, not to a context. For those this is the calling thread's
     * context if it is on that device, and otherwise null. */
    CUcontext context;
    /* Set if the driver failed to describe an address that the host cannot read either. */
    CUresult driver_error;
} memory_info;

/* Never loads a driver. */
void memory_locate(uintptr_t address, memory_info *info);

#define ANY_DEVICE (-1)

/* Virtual memory is a series of mappings, each with its own access rights. It may have gaps, and may go on
 * into the next reservation. This updates `info` to describe the `size` bytes at `base + offset`, as the
 * device `accessor` can access them: `available` ends at the first byte that it cannot, or else somewhere
 * past the range. It makes driver calls for each mapping. For other memory it does nothing. */
void memory_measure(memory_info *info, uintptr_t base, size_t offset, size_t size, bool is_written,
                    CUdevice accessor);

/* How many of `size` bytes lie in the same mapping as the first. */
size_t memory_within_mapping(uintptr_t address, size_t size);

/* The context that owns the memory of a stream's work. That is the stream's context, or if that is a green
 * one, the primary context behind it. */
cupric_status memory_context_of(CUstream stream, CUcontext *context);

/* Fails with CUPRIC_OUT_OF_RANGE if `size` bytes run past a device allocation or past mapped virtual memory,
 * and with EFAULT if `driver_error` is set. Running past a pinned range is allowed, since that may be part of
 * a larger host allocation. */
cupric_status memory_check_extent(const memory_info *info, uintptr_t address, size_t size);

#endif
