#include "cpu/process/interrupt.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>

/* The handler is installed only after QUIET_MS, so that short kernels and waits never touch the program's
 * signals. Work is stopped only GRACE_MS after Ctrl-C, so that a program that shuts down in order keeps its
 * context. */
enum { QUIET_MS = 20, GRACE_MS = 500 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned listeners;
static struct sigaction program_action;
static _Atomic int64_t interrupted_at;
static atomic_uint signals;

/* The program may have installed a handler that calls this one in turn, so this guards against the loop. */
static void record_and_forward(int number, siginfo_t *details, void *context) {
    static atomic_bool is_forwarding;
    interrupted_at = clock_now();
    signals += !is_forwarding;
    if (!(program_action.sa_flags & SA_SIGINFO)) {
        program_action.sa_handler(number);
    } else if (!atomic_exchange(&is_forwarding, true)) {
        program_action.sa_sigaction(number, details, context);
        is_forwarding = false;
    }
}

static void install_handler(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN || action.sa_sigaction == record_and_forward)
        return;
    program_action = action;
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = record_and_forward;
    sigaction(SIGINT, &action, NULL);
}

static void restore_handler(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_sigaction == record_and_forward)
        sigaction(SIGINT, &program_action, NULL);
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
        install_handler();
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
        restore_handler();
    pthread_mutex_unlock(&lock);
}
