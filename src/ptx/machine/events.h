/* The one way from the machine to the launch's observer. */
#ifndef CUPRIC_PTX_MACHINE_EVENTS_H
#define CUPRIC_PTX_MACHINE_EVENTS_H

#include "ptx/machine/machine.h"
#include "ptx/observer.h"

static inline bool is_observed(const ptx_block *block) {
    return __builtin_expect(block->observer != NULL, false);
}

/* These need is_observed to be true. They fill in the event's block and first thread. */
__attribute__((cold)) void events_send_for_block(const ptx_block *block, ptx_event event);
__attribute__((cold)) void events_send(const ptx_warp *warp, ptx_event event);

static inline void observe_block(const ptx_block *block, ptx_event_kind kind) {
    if (is_observed(block))
        events_send_for_block(block, (ptx_event){.kind = kind});
}

/* For lanes that are running `in`. */
static inline void observe(const ptx_warp *warp, const ptx_instruction *in, uint32_t lanes,
                           ptx_event_kind kind) {
    if (is_observed(warp->block) && lanes)
        events_send(warp,
                    (ptx_event){.kind = kind, .lanes = lanes, .instruction = in, .function = warp->function});
}

/* For lanes that have waited for each other. */
static inline void observe_waiting(const ptx_warp *warp, uint32_t lanes, ptx_event_kind kind,
                                   uint32_t barrier) {
    if (!is_observed(warp->block))
        return;
    const ptx_wait *wait = &warp->waits[__builtin_ctz(lanes)];
    events_send(warp, (ptx_event){.kind = kind,
                                  .lanes = lanes,
                                  .instruction = wait->in,
                                  .function = wait->function,
                                  .barrier = barrier});
}

#endif
