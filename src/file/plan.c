#include "file/plan.h"

#include "base/error.h"
#include "base/options.h"

#include <stdlib.h>

/* Programs built against earlier releases rely on this layout. */
#define AT(field, offset) _Static_assert(offsetof(cupric_transfer_options, field) == (offset), #field)
_Static_assert(sizeof(cupric_transfer_options) == 64, "a new field must begin at this size or after it");
AT(offset, 8);
AT(ranges, 16);
AT(range_count, 24);
AT(flags, 32);
AT(wait, 40);
AT(should_stop, 48);
AT(data, 56);

cupric_status plan_read_options(const cupric_transfer_options *given, cupric_transfer_options *options) {
    const unsigned known_flags = CUPRIC_TRANSFER_AT_OFFSET | CUPRIC_TRANSFER_PACKED | CUPRIC_TRANSFER_FLUSH |
                                 CUPRIC_TRANSFER_NOT_MAPPED;
    TRY(READ_OPTIONS(cupric_transfer_options, given, options));
    if (options->flags & ~known_flags)
        return FAIL(CUPRIC_UNSUPPORTED, "unknown transfer flags %#x", options->flags & ~known_flags);
    if (options->range_count && !options->ranges)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "range_count is %zu, but ranges is null", options->range_count);
    if (options->ranges && plan_has_offset(options))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "give offset or ranges, not both");
    return CUPRIC_OK;
}

static cupric_status add_extent(transfer_plan *plan, uint64_t offset, size_t size) {
    if (offset >= INT64_MAX || size >= INT64_MAX - offset || size >= INT64_MAX - plan->size)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%zu bytes at offset %llu are beyond any file", size,
                    (unsigned long long)offset);
    plan->extents[plan->count++] = (extent){.offset = offset, .size = size};
    plan->size += size;
    return CUPRIC_OK;
}

cupric_status plan_lay_out(transfer_plan *plan, const cupric_transfer_options *options,
                           const cupric_span *spans, size_t span_count) {
    size_t count = options->ranges ? options->range_count : span_count;
    if (count && !(plan->extents = calloc(count, sizeof *plan->extents)))
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < count; i++) {
        if (options->ranges)
            TRY(add_extent(plan, options->ranges[i].offset, options->ranges[i].size));
        else
            TRY(add_extent(plan, options->offset + plan->size, spans[i].size));
    }
    return CUPRIC_OK;
}

static cupric_status check_address(const cupric_span *span, size_t used) {
    if (used && !span->address)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the memory is null");
    return CUPRIC_OK;
}

static cupric_status assign_one_each(transfer_plan *plan, const cupric_span *spans, size_t span_count) {
    if (plan->count != span_count)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there are %zu ranges for a list of %zu", plan->count,
                    span_count);
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->extents[i].size != spans[i].size)
            return FAIL(CUPRIC_INVALID_ARGUMENT, "range %zu has %zu bytes, but its memory has %zu", i,
                        plan->extents[i].size, spans[i].size);
        TRY(check_address(&spans[i], spans[i].size));
        plan->extents[i].address = spans[i].address;
    }
    return CUPRIC_OK;
}

static cupric_status assign_packed(transfer_plan *plan, const cupric_span *span) {
    if (plan->size > span->size)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the ranges have %zu bytes, but the memory has %zu", plan->size,
                    span->size);
    TRY(check_address(span, plan->size));
    size_t kept = 0;
    uintptr_t address = (uintptr_t)span->address;
    for (size_t i = 0; i < plan->count; i++) {
        extent next = plan->extents[i];
        extent *last = kept ? &plan->extents[kept - 1] : NULL;
        if (last && next.offset == last->offset + last->size)
            last->size += next.size;
        else
            plan->extents[kept++] = (extent){next.offset, next.size, (char *)address};
        address += next.size;
    }
    plan->count = kept;
    return CUPRIC_OK;
}

cupric_status plan_assign_memory(transfer_plan *plan, const cupric_transfer_options *options,
                                 const cupric_span *spans, size_t span_count) {
    if (!(options->flags & CUPRIC_TRANSFER_PACKED))
        return assign_one_each(plan, spans, span_count);
    if (span_count != 1)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "CUPRIC_TRANSFER_PACKED takes one span, not %zu", span_count);
    return assign_packed(plan, spans);
}

void plan_destroy(transfer_plan *plan) {
    free(plan->extents);
}
