/* What the benchmarks share. */
#ifndef CUPRIC_BENCH_BENCH_H
#define CUPRIC_BENCH_BENCH_H

#include <cupric/status.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define RUNS 7

static inline void need(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, what);
        exit(1);
    }
}

static inline void check(cupric_status status) {
    need(status == CUPRIC_OK, cupric_error_message());
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *seconds, size_t runs) {
    qsort(seconds, runs, sizeof *seconds, compare);
    return seconds[runs / 2];
}

#endif
