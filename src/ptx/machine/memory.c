#include "ptx/machine/memory.h"

#include "ptx/machine/call.h"
#include "ptx/machine/events.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/simd.h"
#include "ptx/machine/warp.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* One instruction's access. */
typedef struct {
    ptx_warp *warp;
    const ptx_instruction *in;
    ptx_space space; /* as the instruction names it */
    ptx_access_kind kind;
    unsigned bytes, alignment;
    unsigned used_bytes; /* if not 0, only so many need be in bounds */
} request;

void memory_release_spans(ptx_worker *worker) {
    worker->span_generation++;
    while (worker->span_count)
        worker->grid->launch->memory->release(&worker->spans[--worker->span_count]);
}

static bool find_allocation(ptx_worker *worker, uint64_t address, ptx_span *span) {
    for (size_t i = 0; i < worker->span_count; i++)
        if (address - worker->spans[i].address < worker->spans[i].size) {
            *span = worker->spans[i];
            return true;
        }
    if (!worker->grid->launch->memory->acquire(address, span))
        return false;
    worker->spans[worker->span_count++] = *span;
    return true;
}

static ptx_space space_of(const request *asked, uint64_t address) {
    if (asked->space != SPACE_GENERIC)
        return asked->space;
    for (ptx_space space = SPACE_SHARED; space <= SPACE_PARAM; space++)
        if (address_in_space(address, space))
            return space;
    return SPACE_GLOBAL;
}

/* A size that the local memory of each of the lanes has at least. For one lane it is exact. */
static uint32_t least_local_bytes(const ptx_warp *warp, uint32_t lanes) {
    if (lanes & ~warp->in_calls && lanes & (lanes - 1))
        return warp->block->launch->kernel->body->frame_bytes;
    uint32_t least = UINT32_MAX;
    FOR_EACH_LANE (lane, lanes)
        least = min_size(least, call_stack_top(warp, lane));
    return least;
}

/* The last segment that starts at or before `address`. */
static ptx_span shared_span(const ptx_block *block, uint64_t window, uint64_t address) {
    const ptx_extent *segment = block->grid->shared_segments.items;
    for (size_t left = block->grid->shared_segments.count; left > 1; left -= left / 2)
        segment += segment[left / 2].offset <= address - window ? left / 2 : 0;
    return (ptx_span){window + segment->offset, segment->size, block->shared + segment->offset, false, NULL};
}

/* The memory in which `address` must lie. For local memory, that has lane 0's bytes, and a size that is safe
 * for all the `lanes`. */
static bool find_span(const request *asked, uint32_t lanes, ptx_space space, uint64_t address,
                      ptx_span *span) {
    const ptx_block *block = asked->warp->block;
    const ptx_launch *launch = block->launch;
    uint64_t start = asked->space == SPACE_GENERIC ? space_window(space) : 0;
    if (space == SPACE_SHARED)
        *span = shared_span(block, start, address);
    else if (space == SPACE_LOCAL)
        *span = (ptx_span){start, least_local_bytes(asked->warp, lanes), asked->warp->local, false, NULL};
    else if (space == SPACE_PARAM)
        *span = (ptx_span){start, launch->kernel->parameter_bytes, launch->parameters, true, NULL};
    else
        return find_allocation(block->worker, address, span);
    return true;
}

static bool fault(const request *asked, unsigned lane, uint64_t address, ptx_fault code, const char *reason) {
    static const char *const verbs[] = {"read", "write", "atomic update"};
    static const char *const spaces[] = {"generic", "global", "constant", "shared", "local", "parameter"};
    warp_fault(asked->warp, asked->in, lane, code, "%u-byte %s at %s address 0x%" PRIx64 ", which is %s",
               asked->bytes, verbs[asked->kind], spaces[space_of(asked, address)], address, reason);
    return false;
}

/* Tells the observer of an access that has passed its checks: once for each space that its lanes reach. */
static __attribute__((cold)) void report(const request *asked, uint32_t lanes, const uint64_t *addresses) {
    while (lanes) {
        ptx_space space = space_of(asked, addresses[__builtin_ctz(lanes)]);
        uint64_t window = asked->space == SPACE_GENERIC ? space_window(space) : 0,
                 within[PTX_WARP_SIZE] = {0};
        ptx_event event = {.kind = EVENT_ACCESS,
                           .instruction = asked->in,
                           .function = asked->warp->function,
                           .access = {asked->kind, space, asked->bytes, within}};
        FOR_EACH_LANE (lane, lanes)
            if (space_of(asked, addresses[lane]) == space) {
                event.lanes |= 1u << lane;
                within[lane] = addresses[lane] - window;
            }
        lanes &= ~event.lanes;
        events_send(asked->warp, event);
    }
}

/* The same, for lanes whose addresses follow each other from the lowest lane's. */
static __attribute__((cold)) void report_consecutive(request asked, uint32_t lanes, uint64_t address) {
    uint64_t addresses[PTX_WARP_SIZE] = {0};
    FOR_EACH_LANE (lane, lanes) {
        addresses[lane] = address;
        address += asked.bytes;
    }
    report(&asked, lanes, addresses);
}

static bool locate_lane(const request *asked, unsigned lane, uint64_t address, unsigned char **where) {
    char reason[160];
    ptx_span span;
    ptx_space space = space_of(asked, address);
    if (address & (asked->alignment - 1))
        return fault(asked, lane, address, PTX_FAULT_MISALIGNED_ADDRESS, "misaligned");
    if (!find_span(asked, 1u << lane, space, address, &span)) {
        asked->warp->block->launch->memory->describe(address, reason, sizeof reason);
        return fault(asked, lane, address, PTX_FAULT_ILLEGAL_ADDRESS, reason);
    }
    uint64_t offset = address - span.address;
    size_t needed = asked->used_bytes ? min_size(asked->used_bytes, asked->bytes) : asked->bytes;
    if (offset >= span.size || needed > span.size - offset) {
        snprintf(reason, sizeof reason, "out of bounds: offset %" PRIu64 " in %" PRIu64 " bytes", offset,
                 span.size);
        return fault(asked, lane, address, PTX_FAULT_ILLEGAL_ADDRESS, reason);
    }
    if (asked->kind != ACCESS_READ && span.read_only)
        return fault(asked, lane, address, PTX_FAULT_ILLEGAL_ADDRESS, "read-only");
    if (asked->kind == ACCESS_ATOMIC && space == SPACE_LOCAL)
        return fault(asked, lane, address, PTX_FAULT_INVALID_ADDRESS_SPACE, "no place for an atomic");
    *where = span.bytes + offset + (space == SPACE_LOCAL ? (size_t)lane * asked->warp->local_stride : 0);
    if (asked->bytes > span.size - offset) {
        unsigned char *padded = memset(asked->warp->block->worker->padded[lane], UNSET_BYTE, WIDEST_ACCESS);
        *where = memcpy(padded, *where, needed);
    }
    return true;
}

/* The usual case, checked without a branch per lane: every address is good, and all lie in one span. */
static bool locate_together(const request *asked, uint32_t active, const uint64_t *addresses,
                            unsigned char **where) {
    ptx_span span;
    ptx_space space = space_of(asked, addresses[0]);
    if (!find_span(asked, active, space, addresses[0], &span) || span.size < asked->bytes)
        return false;
    if ((asked->kind != ACCESS_READ && span.read_only) ||
        (asked->kind == ACCESS_ATOMIC && space == SPACE_LOCAL))
        return false;
    uint64_t last = span.size - asked->bytes, signs = 0, low = 0;
    FOR_ALL_LANES (lane) {
        uint64_t offset = addresses[lane] - span.address;
        signs |= offset | (last - offset);
        low |= addresses[lane];
        where[lane] = (unsigned char *)((uintptr_t)span.bytes + offset);
    }
    if (signs >> 63 || low & (asked->bytes - 1))
        return false;
    if (space == SPACE_LOCAL)
        FOR_ALL_LANES (lane)
            where[lane] += (size_t)lane * asked->warp->local_stride;
    return true;
}

/* Each lane may add a span to the cache, which cannot be emptied while an instruction holds pointers. */
static void make_room_for_spans(ptx_worker *worker) {
    if (worker->span_count > COUNT_OF(worker->spans) - PTX_WARP_SIZE)
        memory_release_spans(worker);
}

/* For an instruction that goes through its lanes one by one. */
static bool locate_alone(request asked, unsigned lane, uint64_t address, unsigned char **where) {
    if (!locate_lane(&asked, lane, address, where))
        return false;
    if (is_observed(asked.warp->block))
        report_consecutive(asked, 1u << lane, address);
    return true;
}

bool memory_read(ptx_warp *warp, const ptx_instruction *in, unsigned lane, uint64_t address, unsigned bytes,
                 void *out) {
    unsigned char *where;
    make_room_for_spans(warp->block->worker);
    if (!locate_alone((request){warp, in, SPACE_GENERIC, ACCESS_READ, bytes, bytes, 0}, lane, address,
                      &where))
        return false;
    memcpy(out, where, bytes);
    return true;
}

static ptx_step copy(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_value source_size) {
    make_room_for_spans(warp->block->worker);
    ptx_row *rows = warp->rows;
    FOR_EACH_LANE (lane, active) {
        uint64_t source = rows[in->address][lane] + in->offset;
        uint32_t target = rows[in->shared_address][lane] + rows[in->shared_offset][lane];
        uint32_t size = rows[in->copy_size][lane], copied = rows[source_size][lane];
        if ((size != 4 && size != 8 && size != 16) || copied > size)
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_INSTRUCTION, "cp.async of %u bytes into %u",
                              copied, size);
        unsigned char *to, *from, bytes[WIDEST_ACCESS] = {0};
        if (copied) {
            if (!locate_alone((request){warp, in, SPACE_GLOBAL, ACCESS_READ, copied, size, 0}, lane, source,
                              &from))
                return STEP_FAULT;
            memcpy(bytes, from, copied);
        }
        if (!locate_alone((request){warp, in, SPACE_SHARED, ACCESS_WRITE, size, size, 0}, lane, target, &to))
            return STEP_FAULT;
        memcpy(to, bytes, size);
    }
    return STEP_NEXT;
}

ptx_step memory_copy(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return copy(warp, in, active, in->copy_size);
}

ptx_step memory_copy_and_fill(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    return copy(warp, in, active, in->source_size);
}

bool memory_locate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_access_kind kind,
                   unsigned char *where[PTX_WARP_SIZE]) {
    make_room_for_spans(warp->block->worker);
    if (in->may_poll)
        warp->loops_left = min_size(warp->loops_left, LOOPS_WHILE_POLLING);
    uint64_t addresses[PTX_WARP_SIZE];
    const uint64_t *base = warp->rows[in->address];
    uint64_t offset = in->offset, mask = space_has_window(in->space) ? UINT32_MAX : UINT64_MAX;
    FOR_ALL_LANES (lane)
        addresses[lane] = (base[lane] + offset) & mask;
    /* Inactive lanes take an active lane's address, so that they pass the checks whenever it does. */
    uint64_t borrowed = addresses[__builtin_ctz(active)];
    FOR_EACH_LANE (lane, ~active)
        addresses[lane] = borrowed;

    unsigned bytes = type_bytes(in->type) * in->elements;
    request asked = {warp, in, in->space, kind, bytes, bytes, kind == ACCESS_READ ? in->used_bytes : 0};
    if (!locate_together(&asked, active, addresses, where))
        FOR_EACH_LANE (lane, active)
            if (!locate_lane(&asked, lane, addresses[lane], &where[lane]))
                return false;
    if (is_observed(warp->block))
        report(&asked, active, addresses);
    return true;
}

INLINE bool are_consecutive_body(const uint64_t *addresses, uint64_t mask, unsigned bytes) {
    uint64_t differences = 0, expected = addresses[0];
    FOR_ALL_LANES (lane) {
        differences |= addresses[lane] ^ expected;
        expected += bytes;
    }
    return !(differences & mask);
}
SIMD_VARIANTS(bool, are_consecutive, (const uint64_t *addresses, uint64_t mask, unsigned bytes),
              (addresses, mask, bytes))

unsigned char *memory_locate_consecutive(ptx_warp *warp, const ptx_instruction *in, ptx_access_kind kind) {
    const uint64_t *base = warp->rows[in->address];
    unsigned bytes = type_bytes(in->type);
    uint64_t mask = space_has_window(in->space) ? UINT32_MAX : UINT64_MAX,
             first = (base[0] + in->offset) & mask;
    request asked = {warp, in, in->space, kind, bytes, bytes, 0};
    ptx_space space = space_of(&asked, first);
    if ((uint32_t)(base[1] - base[0]) != bytes || first & (bytes - 1) || space == SPACE_LOCAL ||
        !SIMD_BEST(are_consecutive)(base, mask, bytes))
        return NULL;
    ptx_span span;
    make_room_for_spans(warp->block->worker);
    if (!find_span(&asked, ALL_LANES, space, first, &span) || (kind != ACCESS_READ && span.read_only))
        return NULL;
    uint64_t offset = first - span.address;
    if (offset >= span.size || PTX_WARP_SIZE * bytes > span.size - offset)
        return NULL;
    if (is_observed(warp->block))
        report_consecutive(asked, ALL_LANES, first);
    return span.bytes + offset;
}
