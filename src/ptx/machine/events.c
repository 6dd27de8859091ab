#include "ptx/machine/events.h"

void events_send_for_block(const ptx_block *block, ptx_event event) {
    event.block = block->index;
    block->observer->notify(block->observer->context, &event);
}

void events_send(const ptx_warp *warp, ptx_event event) {
    event.first_thread = warp->first_thread;
    events_send_for_block(warp->block, event);
}
