#include "ptx/machine/sleep.h"

#include "base/clock.h"
#include "ptx/machine/warp.h"

enum { LONGEST_SLEEP = MILLISECOND }; /* PTX's own limit */

static uint64_t watched_value(const ptx_watch *watch) {
    if (watch->bytes >= sizeof(uint64_t))
        return __atomic_load_n((const uint64_t *)watch->where, __ATOMIC_RELAXED);
    if (watch->bytes == sizeof(uint32_t))
        return __atomic_load_n((const uint32_t *)watch->where, __ATOMIC_RELAXED);
    return __atomic_load_n(watch->where, __ATOMIC_RELAXED);
}

static uint32_t lanes_whose_word_changed(const ptx_warp *warp) {
    const ptx_watch *watch = &warp->watch;
    bool is_valid = watch->lanes && watch->span_generation == warp->block->worker->span_generation;
    return watch->outdated | (is_valid && watched_value(watch) != watch->value ? watch->lanes : 0);
}

void sleep_watch(ptx_warp *warp, const ptx_instruction *in, uint32_t active, const unsigned char *where) {
    /* No other thread writes local memory, and a call may reallocate it. */
    if ((uintptr_t)where - (uintptr_t)warp->local < (size_t)warp->local_stride * PTX_WARP_SIZE)
        return;
    ptx_watch *watch = &warp->watch;
    uint32_t lanes = active | (watch->where == where ? watch->lanes : 0);
    uint32_t outdated = lanes_whose_word_changed(warp) & ~active;
    *watch =
        (ptx_watch){where, type_bytes(in->type), lanes, outdated, 0, warp->block->worker->span_generation};
    watch->value = watched_value(watch);
}

ptx_step sleep_begin(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    int64_t now = clock_now();
    FOR_EACH_LANE (lane, active)
        warp->wake_times[lane] = now + min_size((uint32_t)warp->rows[in->duration][lane], LONGEST_SLEEP);
    warp->sleeping |= active;
    return warp_yield(warp, active);
}

void sleep_wake_lanes(ptx_warp *warp) {
    uint32_t woken = warp->sleeping & lanes_whose_word_changed(warp);
    int64_t now = clock_now();
    FOR_EACH_LANE (lane, warp->sleeping)
        woken |= (uint32_t)(warp->wake_times[lane] <= now) << lane;
    warp->sleeping &= ~woken;
    sleep_unwatch(warp, woken);
}

int64_t sleep_idle_until(const ptx_block *block) {
    const ptx_warp *warps = block->warps, *end = warps + block->resident_warps;
    for (const ptx_warp *warp = warps; warp < end; warp++)
        if (warp->ready || warp->yielded & ~warp->sleeping || warp->sleeping & lanes_whose_word_changed(warp))
            return 0;
    int64_t earliest = INT64_MAX;
    for (const ptx_warp *warp = warps; warp < end; warp++)
        FOR_EACH_LANE (lane, warp->sleeping)
            earliest = warp->wake_times[lane] < earliest ? warp->wake_times[lane] : earliest;
    return earliest == INT64_MAX ? 0 : earliest;
}
