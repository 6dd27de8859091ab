/* Every access that a kernel makes to memory is located here. That checks its address, which never reaches
 * the host unchecked, and tells the observer. A host pointer is valid until the warp's next access. */
#ifndef CUPRIC_PTX_MACHINE_MEMORY_H
#define CUPRIC_PTX_MACHINE_MEMORY_H

#include "ptx/machine/machine.h"
#include "ptx/observer.h"

/* Turns each active lane's `address` into a host pointer. False after a fault. */
bool memory_locate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_access_kind kind,
                   unsigned char *where[PTX_WARP_SIZE]);

/* The fast path, for an instruction without a vector whose lanes are all active. If their addresses are valid
 * and consecutive, returns the first lane's pointer. Otherwise returns null, and has no effect. */
unsigned char *memory_locate_consecutive(ptx_warp *warp, const ptx_instruction *in, ptx_access_kind kind);

/* Reads for one lane from a generic address, which must be aligned to `bytes`. False after a fault. */
bool memory_read(ptx_warp *warp, const ptx_instruction *in, unsigned lane, uint64_t address, unsigned bytes,
                 void *out);

/* cp.async. The second form copies only `source_size` bytes, and fills the rest with zeros. */
ptx_operation memory_copy, memory_copy_and_fill;

/* Empties the worker's cache of allocations. */
void memory_release_spans(ptx_worker *worker);

#endif
