#include "cpu/process/interrupt.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>

/* Short kernels and waits leave the program's signals alone. And work that ends soon after Ctrl-C is not cut
 * off, so a program that shuts down in order keeps its context. */
enum { QUIET_MS = 20, GRACE_MS = 500 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned listeners;
static struct sigaction displaced;
static _Atomic int64_t interrupted_at;
static atomic_uint signals;

/* The program may have chained a handler of its own to this one, which then comes back here. */
static void note_and_pass_on(int number, siginfo_t *details, void *context) {
    static atomic_bool passing_on;
    interrupted_at = clock_now();
    signals += !passing_on;
    if (!(displaced.sa_flags & SA_SIGINFO)) {
        displaced.sa_handler(number);
    } else if (!atomic_exchange(&passing_on, true)) {
        displaced.sa_sigaction(number, details, context);
        passing_on = false;
    }
}

static void step_in(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN || action.sa_sigaction == note_and_pass_on)
        return;
    displaced = action;
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = note_and_pass_on;
    sigaction(SIGINT, &action, NULL);
}

static void step_out(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_sigaction == note_and_pass_on)
        sigaction(SIGINT, &displaced, NULL);
}

bool interrupt_poll(interrupt_watch *self) {
    int64_t now = clock_now();
    atomic_compare_exchange_strong(&self->first_poll, &(int64_t){0}, now);
    if (now - self->first_poll < QUIET_MS * MILLISECOND)
        return false;
    if (!atomic_exchange(&self->listening, true)) {
        pthread_mutex_lock(&lock);
        self->earlier_signals = signals;
        listeners++;
        step_in();
        pthread_mutex_unlock(&lock);
    }
    int64_t signalled = interrupted_at;
    if (signalled >= self->first_poll)
        atomic_compare_exchange_strong(&self->deadline, &(int64_t){0}, signalled + GRACE_MS * MILLISECOND);
    return self->deadline && now >= self->deadline;
}

bool interrupt_was_repeated(const interrupt_watch *self) {
    return self->listening && signals - self->earlier_signals > 1;
}

void interrupt_end(interrupt_watch *self) {
    if (!self->listening)
        return;
    pthread_mutex_lock(&lock);
    if (!--listeners)
        step_out();
    pthread_mutex_unlock(&lock);
}
