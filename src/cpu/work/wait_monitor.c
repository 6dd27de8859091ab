#include "cpu/work/wait_monitor.h"

#include "base/clock.h"
#include "cpu/graph/capture.h"
#include "cpu/process/exiting.h"
#include "cpu/process/python_host.h"

#include <stdio.h>

enum { LONGEST_STALL_MS = 2000 };

/* A handler of the program's own may mean to finish this step and save. */
static bool is_interrupted(patience *self) {
    if (!interrupt_poll(&self->interrupts))
        return false;
    if (interrupt_was_repeated(&self->interrupts))
        return true;
    bool is_first = !self->has_asked_about_ctrl_c;
    self->has_asked_about_ctrl_c = true;
    return is_first && python_host_raises_on_ctrl_c();
}

static bool holds_up_exit(patience *self, size_t unfinished) {
    int64_t now = clock_now();
    if (!self->stalled_since || unfinished < self->least_unfinished) {
        self->least_unfinished = unfinished;
        self->stalled_since = now;
    }
    /* Cupric makes its releases in relaxed capture mode, so there even a plain wait counts as freeing. */
    if (!(self->is_for_freeing || capture_mode_is_relaxed()) ||
        now - self->stalled_since < LONGEST_STALL_MS * MILLISECOND)
        return false;
    if (!self->has_asked_about_exit)
        self->is_exiting = python_host_has_left_program();
    self->has_asked_about_exit = true;
    return self->is_exiting || exiting_process() || python_host_is_finalizing();
}

const char *patience_poll(patience *self, size_t unfinished) {
    if (is_interrupted(self))
        return INTERRUPT_REASON;
    if (!holds_up_exit(self, unfinished))
        return NULL;
    /* Nobody may be left to read an error. */
    static atomic_bool has_told;
    if (!atomic_exchange(&has_told, true))
        fputs("cupric: the program is exiting, so the CPU device has stopped its unfinished work\n", stderr);
    return "because the program is exiting";
}

void patience_end(patience *self) {
    interrupt_end(&self->interrupts);
}
