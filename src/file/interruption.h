/* Lets the thread that asked for long work end it early, as at a Ctrl-C. Only that thread may check it. */
#ifndef CUPRIC_FILE_INTERRUPTION_H
#define CUPRIC_FILE_INTERRUPTION_H

#include "base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef struct {
    bool (*is_wanted)(void *argument); /* may be slow */
    void *argument;
    int64_t next_check_ms; /* 0 at first */
    bool has_happened;
} interruption;

/* Asks whether to stop. Once that is wanted, this always fails, with EINTR. Accepts null. */
static inline cupric_status interruption_check_now(interruption *self) {
    if (!self)
        return CUPRIC_OK;
    if (!self->has_happened)
        self->has_happened = self->is_wanted(self->argument);
    return self->has_happened ? FAIL_SYSTEM(EINTR, "stopped") : CUPRIC_OK;
}

/* Likewise, for use between short steps. It asks only every 25 ms, counted from its first call. */
static inline cupric_status interruption_check(interruption *self) {
    enum { INTERVAL_MS = 25 };
    if (!self)
        return CUPRIC_OK;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    bool is_due = self->next_check_ms && now_ms >= self->next_check_ms;
    if (is_due || !self->next_check_ms)
        self->next_check_ms = now_ms + INTERVAL_MS;
    return is_due || self->has_happened ? interruption_check_now(self) : CUPRIC_OK;
}

#endif
