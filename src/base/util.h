/* Arithmetic and reference counts that every layer needs. */
#ifndef CUPRIC_BASE_UTIL_H
#define CUPRIC_BASE_UTIL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

typedef atomic_size_t refcount;

static inline void refcount_retain(refcount *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True when that was the last reference. */
static inline bool refcount_release(refcount *count) {
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
