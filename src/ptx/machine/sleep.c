/* nanosleep. A sleeping lane has yielded, and is passed over until its time. The host thread sleeps only
 * while no lane of its block can run. */
#include "base/clock.h"
#include "ptx/machine/machine.h"

/* Linux wakes a thread up to 50 microseconds late, so the last stretch is spent spinning. */
enum { LONGEST_SLEEP = MILLISECOND, SPUN_NANOSECONDS = 80000, LONGEST_NAP = 200000 };

static uint64_t watched_value(const ptx_watch *watch) {
    if (watch->bytes >= sizeof(uint64_t))
        return __atomic_load_n((const uint64_t *)watch->where, __ATOMIC_RELAXED);
    if (watch->bytes == sizeof(uint32_t))
        return __atomic_load_n((const uint32_t *)watch->where, __ATOMIC_RELAXED);
    return __atomic_load_n(watch->where, __ATOMIC_RELAXED);
}

static uint32_t lanes_whose_word_changed(const ptx_warp *warp) {
    const ptx_watch *watch = &warp->watch;
    bool is_valid = watch->lanes && watch->span_releases == warp->worker->span_releases;
    return watch->outdated | (is_valid && watched_value(watch) != watch->value ? watch->lanes : 0);
}

void sleep_watch(ptx_warp *warp, const ptx_instruction *in, uint32_t active, const unsigned char *where) {
    /* Nobody else writes local memory, and it may move. */
    if ((uintptr_t)where - (uintptr_t)warp->local < (size_t)warp->local_stride * PTX_WARP_SIZE)
        return;
    ptx_watch *watch = &warp->watch;
    uint32_t lanes = active | (watch->where == where ? watch->lanes : 0);
    uint32_t outdated = lanes_whose_word_changed(warp) & ~active;
    *watch = (ptx_watch){where, type_bytes(in->type), lanes, outdated, 0, warp->worker->span_releases};
    watch->value = watched_value(watch);
}

ptx_step sleep_begin(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    int64_t now = clock_now();
    FOR_EACH_LANE (lane, active)
        warp->wake_times[lane] = now + min_size((uint32_t)warp->rows[in->operand[0]][lane], LONGEST_SLEEP);
    warp->sleeping |= active;
    return warp_yield(warp, in, active);
}

void sleep_wake_lanes(ptx_warp *warp) {
    uint32_t woken = warp->sleeping & lanes_whose_word_changed(warp);
    int64_t now = clock_now();
    FOR_EACH_LANE (lane, warp->sleeping)
        woken |= (uint32_t)(warp->wake_times[lane] <= now) << lane;
    warp->sleeping &= ~woken;
    sleep_unwatch(warp, woken);
}

void sleep_if_idle(const ptx_warp *warps, size_t count) {
    int64_t earliest = INT64_MAX;
    for (const ptx_warp *warp = warps; warp < warps + count; warp++)
        if (warp->ready || warp->yielded & ~warp->sleeping || warp->sleeping & lanes_whose_word_changed(warp))
            return;
    for (const ptx_warp *warp = warps; warp < warps + count; warp++)
        FOR_EACH_LANE (lane, warp->sleeping)
            earliest = warp->wake_times[lane] < earliest ? warp->wake_times[lane] : earliest;
    int64_t left = earliest == INT64_MAX ? 0 : earliest - clock_now() - SPUN_NANOSECONDS;
    if (left > 0)
        nanosleep(&(struct timespec){.tv_nsec = min_size(left, LONGEST_NAP)}, NULL);
}
