/* What the warp-wide instructions give, once their lanes have met. */
#ifndef CUPRIC_PTX_INTERP_COLLECTIVE_H
#define CUPRIC_PTX_INTERP_COLLECTIVE_H

#include "ptx/machine/machine.h"

#define SECOND_IS_TRUE (UINT64_C(1) << 32)

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } ptx_shuffle;
typedef enum { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_AND, REDUCE_OR, REDUCE_XOR } ptx_reduction;

/* `control` has a bound on the source in its first byte, and in its second the bits that name a segment. */
static inline uint64_t shuffled(const ptx_meeting *met, int lane, uint32_t by, uint32_t control,
                                ptx_shuffle mode) {
    int step = by & 31, segment = control >> 8 & 31, bound = (lane & segment) | (control & 31 & ~segment);
    const int sources[] = {lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
    int source = sources[mode];
    bool in_range = mode == SHUFFLE_UP ? source >= bound : source <= bound;
    return in_range ? met->values[source] | SECOND_IS_TRUE : met->values[lane];
}

static inline uint64_t elected(const ptx_meeting *met, unsigned lane) {
    unsigned leader = __builtin_ctz(met->members);
    return lane == leader ? leader | SECOND_IS_TRUE : leader;
}

/* The members whose value is the same as the lane's. */
uint32_t matching(const ptx_meeting *met, unsigned lane);

uint32_t reduced(const ptx_meeting *met, ptx_reduction how, ptx_type type);

#endif
