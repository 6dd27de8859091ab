/* nanosleep. A sleeping lane has yielded, and gets no turn until it is time to wake it. */
#ifndef CUPRIC_PTX_MACHINE_SLEEP_H
#define CUPRIC_PTX_MACHINE_SLEEP_H

#include "ptx/machine/machine.h"

ptx_operation sleep_begin;

/* Call this after an access that may poll. If those lanes then sleep, they wake as soon as the word changes,
 * so a loop that backs off wastes no time. PTX allows any sleep to be cut short. */
void sleep_watch(ptx_warp *warp, const ptx_instruction *in, uint32_t active, const unsigned char *where);

static inline void sleep_unwatch(ptx_warp *warp, uint32_t lanes) {
    warp->watch.lanes &= ~lanes;
    warp->watch.outdated &= ~lanes;
}

void sleep_wake_lanes(ptx_warp *warp);

/* When the first of the block's sleeping lanes wakes. 0 if any lane could run now, or if none sleeps. */
int64_t sleep_idle_until(const ptx_block *block);

#endif
