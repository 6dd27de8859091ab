/* Works out which bytes of a file go with which memory, for cupric_file_load and cupric_file_save. It makes
 * no system or driver call. */
#ifndef CUPRIC_FILE_PLAN_H
#define CUPRIC_FILE_PLAN_H

#include <cupric/file.h>

/* Consecutive bytes of a file, and their place in memory. */
typedef struct {
    uint64_t offset;
    size_t size;
    char *address;
} extent;

/* Zero-initialise it. */
typedef struct {
    extent *extents; /* in the order in which they are transferred */
    size_t count;
    size_t size; /* of all the extents together */
} transfer_plan;

/* Whether the options give an offset, even one of 0. */
static inline bool plan_has_offset(const cupric_transfer_options *options) {
    return options->offset || options->flags & CUPRIC_TRANSFER_AT_OFFSET;
}

/* Copies a program's options, which may be null, and checks that they agree with each other. */
cupric_status plan_read_options(const cupric_transfer_options *given, cupric_transfer_options *options);

/* The first step. It makes an extent, as yet with no address, for each of the options' ranges; or if there
 * are none, for each span. */
cupric_status plan_lay_out(transfer_plan *plan, const cupric_transfer_options *options,
                           const cupric_span *spans, size_t span_count);

/* The second step. It checks that the spans fit the extents, and gives each extent its address. Packed
 * extents that are neighbours in the file become one, which the engine can spread over its threads. */
cupric_status plan_assign_memory(transfer_plan *plan, const cupric_transfer_options *options,
                                 const cupric_span *spans, size_t span_count);

/* Also after a failure of either step. */
void plan_destroy(transfer_plan *plan);

#endif
