/* Looking at bytes that have no alignment. */
#ifndef CUPRIC_IMAGE_BYTES_H
#define CUPRIC_IMAGE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const unsigned char *bytes;
    size_t size;
} byte_range;

/* The caller has checked the bounds. */
static inline uint64_t little_endian(const unsigned char *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* SIZE_MAX if the sum is too large. */
static inline size_t end_of(uint64_t offset, uint64_t length) {
    return length > SIZE_MAX - offset ? SIZE_MAX : offset + length;
}

/* Stops at the first difference, so that a short string is never read past its terminator. */
static inline bool starts_with(const unsigned char *bytes, size_t available, const char *prefix) {
    for (size_t i = 0; prefix[i]; i++)
        if (i == available || bytes[i] != (unsigned char)prefix[i])
            return false;
    return true;
}

#endif
