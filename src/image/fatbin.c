#include "image/fatbin.h"

#include "base/error.h"
#include "image/cubin.h"
#include "image/expand.h"

#include <stdlib.h>

#define MALFORMED(...) FAIL(CUPRIC_INVALID_ARGUMENT, "malformed fatbin: " __VA_ARGS__)

/* NVIDIA publishes neither layout. These are what nvcc and nvFatbin write. */
typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
} fatbin_header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size, options_offset, code_version, architecture, name_offset, name_size;
    uint64_t flags, reserved, expanded_size;
} entry_header;

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO_IR = 8 };
enum { ANY_ARCHITECTURE = 0 };
enum { FLAG_LZ4 = 1 << 13, FLAG_ZSTD = 1 << 15, FLAG_ONE_ARCHITECTURE = 1 << 20 };

typedef struct {
    entry_header header;
    const unsigned char *payload; /* null if there is no entry */
} entry;

static cupric_status read_entry(const unsigned char *bytes, size_t size, size_t *at, entry *read) {
    entry_header *header = &read->header;
    size_t left = size - *at;
    if (left < sizeof *header)
        return MALFORMED("the entry at byte %zu is cut short", *at);
    memcpy(header, bytes + *at, sizeof *header);
    if (header->header_size < sizeof *header || header->header_size > left ||
        header->padded_size > left - header->header_size || header->compressed_size > header->padded_size)
        return MALFORMED("the entry at byte %zu does not fit", *at);
    read->payload = bytes + *at + header->header_size;
    *at += header->header_size + header->padded_size;
    return CUPRIC_OK;
}

cupric_status fatbin_measure(const unsigned char *bytes, size_t available, size_t *size) {
    fatbin_header header;
    *size = sizeof header;
    if (*size > available)
        return MALFORMED("its header is cut short");
    memcpy(&header, bytes, sizeof header);
    if (header.version != 1 || header.header_size != sizeof header)
        return MALFORMED("its header is of an unknown version");
    *size = end_of(sizeof header, header.entries_size);
    if (*size > available)
        return MALFORMED("its entries lie beyond byte %zu", available);
    entry read;
    for (size_t at = sizeof header; at < *size;)
        TRY(read_entry(bytes, *size, &at, &read));
    return CUPRIC_OK;
}

static bool suits(const entry_header *header, unsigned architecture) {
    if (architecture == ANY_ARCHITECTURE)
        return true;
    if (header->flags & FLAG_ONE_ARCHITECTURE)
        return header->architecture == architecture;
    return header->kind == KIND_CUBIN ? cubin_suits(header->architecture, architecture)
                                      : header->architecture <= architecture;
}

/* Code for exactly one architecture, such as sm_90a, is preferred to the portable code for it. */
static uint64_t merit(const entry_header *header) {
    return 2 * (uint64_t)header->architecture + !!(header->flags & FLAG_ONE_ARCHITECTURE);
}

static entry best_entry(const image *fatbin, unsigned kind, unsigned architecture) {
    entry best = {0}, read;
    size_t at = sizeof(fatbin_header);
    while (at < fatbin->size && read_entry(fatbin->bytes, fatbin->size, &at, &read) == CUPRIC_OK)
        if (read.header.kind == kind && suits(&read.header, architecture) &&
            (!best.payload || merit(&read.header) > merit(&best.header)))
            best = read;
    return best;
}

/* The caller frees `*expanded`, even after a failure. */
static cupric_status read_contents(const entry *found, void **expanded, byte_range *contents) {
    const entry_header *header = &found->header;
    *contents = (byte_range){found->payload, header->padded_size};
    if (!(header->flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return CUPRIC_OK;
    if (header->expanded_size > IMAGE_MAX_EXPANDED_SIZE)
        return MALFORMED("an entry expands to more than the limit of %zu bytes", IMAGE_MAX_EXPANDED_SIZE);
    *expanded = malloc(header->expanded_size + 1);
    if (!*expanded)
        return FAIL_NO_MEMORY();
    *contents = (byte_range){*expanded, header->expanded_size};
    byte_range compressed = {found->payload, header->compressed_size};
    return (header->flags & FLAG_ZSTD ? expand_zstd : expand_lz4)(compressed, *expanded,
                                                                  header->expanded_size);
}

cupric_status fatbin_read_best(const image *fatbin, image_kind kind, unsigned architecture, void **expanded,
                               byte_range *contents) {
    entry best = best_entry(fatbin, kind == IMAGE_CUBIN ? KIND_CUBIN : KIND_PTX, architecture);
    *contents = (byte_range){0};
    return best.payload ? read_contents(&best, expanded, contents) : CUPRIC_OK;
}

static cupric_status visit_entry(entry found, fatbin_entry_visitor *visit, void *argument) {
    if (!found.payload)
        return CUPRIC_OK;
    void *expanded = NULL;
    byte_range contents;
    cupric_status status = read_contents(&found, &expanded, &contents);
    if (status == CUPRIC_OK)
        status = visit(argument, contents);
    else if (status != CUPRIC_OUT_OF_MEMORY)
        status = CUPRIC_OK;
    free(expanded);
    return status;
}

cupric_status fatbin_visit_entries(const image *fatbin, unsigned architecture, fatbin_entry_visitor *visit,
                                   void *argument) {
    TRY(visit_entry(best_entry(fatbin, KIND_CUBIN, architecture), visit, argument));
    entry ptx = best_entry(fatbin, KIND_PTX, architecture);
    return visit_entry(ptx.payload ? ptx : best_entry(fatbin, KIND_PTX, ANY_ARCHITECTURE), visit, argument);
}

bool fatbin_has_lto_ir(const image *fatbin, unsigned architecture) {
    return best_entry(fatbin, KIND_LTO_IR, architecture).payload;
}
