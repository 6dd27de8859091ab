/* Lets the thread that asked for long work end it early. */
#ifndef CUPRIC_FILE_INTERRUPTION_H
#define CUPRIC_FILE_INTERRUPTION_H

#include "base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef struct {
    bool (*is_wanted)(void *argument); /* may be slow, so work that is short never asks */
    void *argument;
    int64_t next_check_ms; /* 0 at first */
    bool has_happened;
} interruption;

/* Call it between short steps, on that thread. Once wanted, it always fails, with EINTR. Accepts null. */
static inline cupric_status interruption_check(interruption *self) {
    enum { INTERVAL_MS = 25 };
    if (!self)
        return CUPRIC_OK;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!self->has_happened && now_ms >= self->next_check_ms) {
        self->has_happened = self->next_check_ms && self->is_wanted(self->argument);
        self->next_check_ms = now_ms + INTERVAL_MS;
    }
    return self->has_happened ? FAIL_SYSTEM(EINTR, "stopped") : CUPRIC_OK;
}

#endif
