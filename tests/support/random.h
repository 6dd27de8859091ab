/* For tests that run at random. SEED in the environment changes their choices, and DURATION, in seconds,
 * makes them long. */
#ifndef CUPRIC_TESTS_RANDOM_H
#define CUPRIC_TESTS_RANDOM_H

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static inline double number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtod(text, NULL) : 0;
}

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each thread has a sequence of its own. */
static inline size_t below(size_t limit) {
    static atomic_uint threads;
    static _Thread_local uint64_t state;
    if (!state)
        state = ((uint64_t)number_in("SEED") << 32 | ++threads) * UINT64_C(0x9E3779B97F4A7C15);
    state = state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(state >> 32) % limit;
}

/* From 1 to 2^bits, with each order of magnitude as likely as the next. */
static inline size_t any_size(unsigned bits) {
    return 1 + below((size_t)1 << below(bits + 1));
}

#endif
