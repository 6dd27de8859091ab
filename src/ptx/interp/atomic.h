/* atom and red. This is all inline, so that each handler's loop has its meaning compiled into it. */
#ifndef CUPRIC_PTX_INTERP_ATOMIC_H
#define CUPRIC_PTX_INTERP_ATOMIC_H

#include "ptx/machine/memory.h"
#include "ptx/machine/simd.h"
#include "ptx/machine/sleep.h"

#include <string.h>

/* What to store, given `x` in memory and the instruction's inputs. */
typedef uint64_t atomic_meaning(uint64_t x, uint64_t y, uint64_t z, bool shared);

/* One host thread at a time runs a block, so in shared memory a plain update is atomic. */
#define DEFINE_UPDATE(name, word)                                                                           \
    INLINE uint64_t name(void *where, bool shared, atomic_meaning *meaning, uint64_t y, uint64_t z) {       \
        word old = __atomic_load_n((word *)where, __ATOMIC_RELAXED);                                        \
        if (shared)                                                                                         \
            *(word *)where = (word)meaning(old, y, z, true);                                                \
        else                                                                                                \
            while (!__atomic_compare_exchange_n((word *)where, &old, (word)meaning(old, y, z, false), true, \
                                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {                      \
            }                                                                                               \
        return old;                                                                                         \
    }
DEFINE_UPDATE(update_16, uint16_t)
DEFINE_UPDATE(update_32, uint32_t)
DEFINE_UPDATE(update_64, uint64_t)

INLINE uint64_t update(void *where, size_t bytes, bool shared, atomic_meaning *meaning, uint64_t y,
                       uint64_t z) {
    if (bytes == 2)
        return update_16(where, shared, meaning, y, z);
    return bytes == 4 ? update_32(where, shared, meaning, y, z) : update_64(where, shared, meaning, y, z);
}

INLINE ptx_step run_atomic(ptx_warp *warp, const ptx_instruction *in, uint32_t active, size_t bytes,
                           atomic_meaning *meaning) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!memory_locate(warp, in, active, ACCESS_ATOMIC, where))
        return STEP_FAULT;
    uintptr_t shared_start = (uintptr_t)warp->block->shared;
    size_t shared_bytes = warp->block->grid->shared_bytes;
    unsigned count = in->elements;
    ptx_row copies[MAX_ELEMENTS]; /* a vector's results may overwrite its later inputs */
    for (unsigned i = 1; i < count; i++)
        memcpy(copies[i], warp->rows[in->values[i]], sizeof(ptx_row));
    for (unsigned i = 0; i < count; i++) {
        uint64_t *old = warp->rows[in->results[i]];
        const uint64_t *y = i ? copies[i] : warp->rows[in->values[0]], *z = warp->rows[in->replacement];
        FOR_EACH_LANE (lane, active) {
            unsigned char *element = where[lane] + i * bytes;
            bool shared = (uintptr_t)element - shared_start < shared_bytes;
            old[lane] = update(element, bytes, shared, meaning, y[lane], z[lane]);
        }
    }
    if (in->may_poll)
        sleep_watch(warp, in, active, where[__builtin_ctz(active)]);
    else
        sleep_unwatch(warp, active);
    return STEP_NEXT;
}

#endif
