#include "cpu/work/wait_monitor.h"

#include "base/clock.h"
#include "cpu/process/exiting.h"
#include "cpu/process/python_host.h"
#include "cpu/process/thread_state.h"

#include <stdio.h>

enum { LONGEST_STALL_MS = 2000 };

/* A first Ctrl-C counts only under Python's default handler. With a handler of its own, the program may mean
 * to finish its current step and save the result. */
static bool is_interrupted(wait_monitor *self) {
    if (!interrupt_poll(&self->interrupts))
        return false;
    if (interrupt_was_repeated(&self->interrupts))
        return true;
    bool is_first = !self->has_asked_about_ctrl_c;
    self->has_asked_about_ctrl_c = true;
    return is_first && python_host_raises_on_ctrl_c();
}

static bool holds_up_exit(wait_monitor *self, size_t unfinished) {
    int64_t now = clock_now();
    if (!self->stalled_since || unfinished < self->least_unfinished) {
        self->least_unfinished = unfinished;
        self->stalled_since = now;
    }
    /* libcupric releases its objects in relaxed capture mode, so in that mode even a plain wait counts as
     * freeing. */
    bool is_freeing = self->is_for_freeing || this_thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!is_freeing || now - self->stalled_since < LONGEST_STALL_MS * MILLISECOND)
        return false;
    if (!self->has_asked_about_exit)
        self->is_exiting = python_host_has_left_program();
    self->has_asked_about_exit = true;
    return self->is_exiting || exit_was_called() || python_host_is_finalizing();
}

const char *wait_monitor_poll(wait_monitor *self, size_t unfinished) {
    if (is_interrupted(self))
        return INTERRUPT_REASON;
    if (!holds_up_exit(self, unfinished))
        return NULL;
    /* An exiting program is unlikely to check the call's result, so this is also printed. */
    static atomic_bool has_told;
    if (!atomic_exchange(&has_told, true))
        fputs("cupric: the program is exiting, so the CPU device has stopped its unfinished work\n", stderr);
    return "because the program is exiting";
}

void wait_monitor_end(wait_monitor *self) {
    interrupt_end(&self->interrupts);
}
