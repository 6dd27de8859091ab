/* What kind of memory an address is, and which context can copy to it. */
#ifndef CUPRIC_FILE_MEMORY_H
#define CUPRIC_FILE_MEMORY_H

#include "generated/driver_api.h"

#include <cupric/status.h>

typedef struct {
    bool is_device; /* so are managed memory, and host memory that only a device may access */
    bool is_managed, is_pinned;
    bool is_virtual;  /* of cuMemAddressReserve's */
    bool is_mixed;    /* virtual, with mappings of several kinds */
    size_t available; /* from the address to the end of its device or pinned allocation, or its reservation */
    CUdevice device;
    /* Pooled and mapped memory belong to a device. They get the calling thread's context if that is on the
     * same one, and otherwise null. */
    CUcontext context;
    CUresult
        refusal; /* the driver's, if it would not describe an address that the host cannot reach either */
} memory_place;

/* Never loads a driver. */
void memory_locate(uintptr_t address, memory_place *place);

#define ANY_DEVICE (-1)

/* Virtual memory is a series of mappings, with gaps and rights of access, which may go on into the next
 * reservation. This makes its place describe the `size` bytes at `base + offset`, as `user` can access them:
 * `available` ends at the first that it cannot, or else somewhere past them. It takes time for each mapping.
 * Other memory's place stays as it is. */
void memory_measure(memory_place *place, uintptr_t base, size_t offset, size_t size, bool is_written,
                    CUdevice user);

/* How many of `size` bytes lie in the same mapping as the first. */
size_t memory_within_mapping(uintptr_t address, size_t size);

/* The context that owns the memory of a stream's work: the stream's, or the primary one behind a green one.
 */
cupric_status memory_context_of(CUstream stream, CUcontext *context);

/* Fails with CUPRIC_OUT_OF_RANGE if `size` bytes run past a device allocation or virtual memory. Running past
 * a pinned range is harmless when that is part of a larger host allocation. Fails with EFAULT after a
 * refusal. */
cupric_status memory_check_extent(const memory_place *place, uintptr_t address, size_t size);

#endif
