/* The heap behind a kernel's malloc and free. What a kernel allocates belongs to its context, and only a
 * kernel can free it. */
#ifndef CUPRIC_CPU_MEMORY_HEAP_H
#define CUPRIC_CPU_MEMORY_HEAP_H

#include "cpu/device/context.h"
#include "ptx/ptx.h"

ptx_heap context_heap(context *ctx);

#endif
