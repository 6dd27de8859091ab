#include "image/expand.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stdatomic.h>

#define DAMAGED(method) FAIL(CUPRIC_INVALID_ARGUMENT, "malformed fatbin: its " method " data is damaged")

/* In LZ4, a length of 15 is extended by each following byte, up to and including the first that is not 255.
 */
static size_t lz4_length(size_t nibble, const unsigned char **in, const unsigned char *end) {
    size_t length = nibble;
    for (bool more = nibble == 15; more && *in < end; ++*in) {
        length += **in;
        more = **in == 255;
    }
    return length;
}

/* A block is a series of literal runs, each but the last followed by a copy from the output so far. */
cupric_status expand_lz4(byte_range compressed, unsigned char *out, size_t size) {
    enum { SHORTEST_COPY = 4 };
    const unsigned char *in = compressed.bytes, *end = in + compressed.size;
    size_t done = 0;
    while (in < end) {
        unsigned lengths = *in++;
        size_t literals = lz4_length(lengths >> 4, &in, end);
        if (literals > (size_t)(end - in) || literals > size - done)
            return DAMAGED("LZ4");
        memcpy(out + done, in, literals);
        in += literals;
        done += literals;
        if (end - in < 2)
            break;
        size_t distance = little_endian(in, 2);
        in += 2;
        size_t copied = SHORTEST_COPY + lz4_length(lengths & 15, &in, end);
        if (!distance || distance > done || copied > size - done)
            return DAMAGED("LZ4");
        for (; copied; copied--, done++)
            out[done] = out[done - distance];
    }
    return done == size ? CUPRIC_OK : DAMAGED("LZ4");
}

typedef size_t zstd_decompress(void *out, size_t capacity, const void *in, size_t size);

/* Threads that race store the same value. */
static zstd_decompress *find_zstd(void) {
    static zstd_decompress *_Atomic found;
    if (!found) {
        void *library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
        found = library ? (zstd_decompress *)dlsym(library, "ZSTD_decompress") : NULL;
    }
    return found;
}

cupric_status expand_zstd(byte_range compressed, unsigned char *out, size_t size) {
    zstd_decompress *decompress = find_zstd();
    if (!decompress)
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND,
                    "the fatbin is compressed with zstd, and libzstd.so.1 cannot be loaded: "
                    "install it, or rebuild with --compress-mode=none");
    /* zstd reports an error as a size near SIZE_MAX, which can never be the expected one. */
    return decompress(out, size, compressed.bytes, compressed.size) == size ? CUPRIC_OK : DAMAGED("zstd");
}
