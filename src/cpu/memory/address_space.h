/* The unified address space: every region, by address. There is one for the process, which all devices share.
 * Device memory has addresses in a range that the host cannot access, and its bytes lie elsewhere. Safe from
 * any thread. */
#ifndef CUPRIC_CPU_MEMORY_ADDRESS_SPACE_H
#define CUPRIC_CPU_MEMORY_ADDRESS_SPACE_H

#include "cpu/memory/region.h"
#include "ptx/ptx.h"

/* Each makes a region, and gives a reference. `size` is not 0. */
CUresult address_space_allocate(device *on, region_kind kind, size_t size, bool read_only, void *owner,
                                region **made);
CUresult address_space_register(device *on, void *bytes, size_t size, bool read_only, void *owner,
                                region **made);

/* For a pool, which may have far more allocations queued than there is memory: the region is not charged to
 * the device, and takes no pages until it is used. */
CUresult address_space_allocate_lazily(device *on, region_kind kind, size_t size, region **made);

/* A reference to the region that holds `address`, or null. */
region *address_space_find(uint64_t address);

/* Finds the bytes behind a range that must lie in one region. Gives a reference even after a failure. */
CUresult address_space_resolve(uint64_t address, size_t size, bool written, region **found,
                               unsigned char **bytes);

/* Fails with `code`, and says where an address that no region holds lies. `role` starts the sentence. */
void address_explain_unknown(CUresult code, const char *role, uint64_t address);
static inline CUresult address_unknown(CUresult code, const char *role, uint64_t address) {
    address_explain_unknown(code, role, address);
    return code;
}

/* Whether `address` is one that device memory has, had or may be given. */
bool address_is_for_device(uint64_t address);

extern const ptx_memory address_space_for_kernels;

#endif
