/* Checked memory access. No address that a kernel computes reaches the host unchecked. */
#include "ptx/interp/scalar.h"
#include "ptx/machine/machine.h"

#include <inttypes.h>
#include <stdio.h>

/* One instruction's access. */
typedef struct {
    ptx_warp *warp;
    const ptx_instruction *in;
    ptx_space space; /* as the instruction names it */
    ptx_access access;
    unsigned bytes, alignment;
    unsigned used_bytes; /* if not 0, only so many need be in bounds */
} request;

void access_release_spans(ptx_worker *worker) {
    worker->span_releases++;
    while (worker->span_count)
        worker->launch->memory->release(&worker->spans[--worker->span_count]);
}

static bool find_allocation(ptx_worker *worker, uint64_t address, ptx_span *span) {
    for (size_t i = 0; i < worker->span_count; i++)
        if (address - worker->spans[i].address < worker->spans[i].size) {
            *span = worker->spans[i];
            return true;
        }
    if (!worker->launch->memory->acquire(address, span))
        return false;
    worker->spans[worker->span_count++] = *span;
    return true;
}

static ptx_space space_of(const request *asked, uint64_t address) {
    if (asked->space != SPACE_GENERIC)
        return asked->space;
    for (ptx_space space = SPACE_SHARED; space <= SPACE_PARAM; space++)
        if (lies_in(address, space))
            return space;
    return SPACE_GLOBAL;
}

static uint32_t least_local_bytes(const ptx_warp *warp, uint32_t lanes) {
    if (lanes & ~warp->in_calls && lanes & (lanes - 1))
        return warp->worker->launch->kernel->frame_bytes;
    uint32_t least = UINT32_MAX;
    FOR_EACH_LANE (lane, lanes)
        least = min_size(least, call_local_bytes(warp, lane));
    return least;
}

/* The last part that starts at or before `address`. */
static ptx_span shared_span(const ptx_worker *worker, uint64_t window, uint64_t address) {
    const ptx_extent *part = worker->shared_parts.items;
    for (size_t left = worker->shared_parts.count; left > 1; left -= left / 2)
        part += part[left / 2].offset <= address - window ? left / 2 : 0;
    return (ptx_span){window + part->offset, part->size, worker->shared + part->offset, false, NULL};
}

/* The memory in which `address` must lie. Local memory has the place of lane 0, and a size that all `lanes`
 * have. */
static bool find_span(const request *asked, uint32_t lanes, ptx_space space, uint64_t address,
                      ptx_span *span) {
    ptx_worker *worker = asked->warp->worker;
    const ptx_launch *launch = worker->launch;
    uint64_t start = asked->space == SPACE_GENERIC ? space_window(space) : 0;
    if (space == SPACE_SHARED)
        *span = shared_span(worker, start, address);
    else if (space == SPACE_LOCAL)
        *span = (ptx_span){start, least_local_bytes(asked->warp, lanes), asked->warp->local, false, NULL};
    else if (space == SPACE_PARAM)
        *span = (ptx_span){start, launch->kernel->parameter_bytes, launch->parameters, true, NULL};
    else
        return find_allocation(worker, address, span);
    return true;
}

static bool refuse(const request *asked, unsigned lane, uint64_t address, ptx_fault code,
                   const char *reason) {
    static const char *const verbs[] = {"read", "write", "atomic update"};
    static const char *const spaces[] = {"generic", "global", "constant", "shared", "local", "parameter"};
    warp_fault(asked->warp, asked->in, lane, code, "%u-byte %s at %s address 0x%" PRIx64 ", which is %s",
               asked->bytes, verbs[asked->access], spaces[space_of(asked, address)], address, reason);
    return false;
}

static bool locate_lane(const request *asked, unsigned lane, uint64_t address, unsigned char **where) {
    char reason[160];
    ptx_span span;
    ptx_space space = space_of(asked, address);
    if (address & (asked->alignment - 1))
        return refuse(asked, lane, address, PTX_FAULT_MISALIGNED_ADDRESS, "misaligned");
    if (!find_span(asked, 1u << lane, space, address, &span)) {
        asked->warp->worker->launch->memory->describe(address, reason, sizeof reason);
        return refuse(asked, lane, address, PTX_FAULT_ILLEGAL_ADDRESS, reason);
    }
    uint64_t offset = address - span.address;
    size_t needed = asked->used_bytes ? min_size(asked->used_bytes, asked->bytes) : asked->bytes;
    if (offset >= span.size || needed > span.size - offset) {
        snprintf(reason, sizeof reason, "out of bounds: offset %" PRIu64 " in %" PRIu64 " bytes", offset,
                 span.size);
        return refuse(asked, lane, address, PTX_FAULT_ILLEGAL_ADDRESS, reason);
    }
    if (asked->access != ACCESS_READ && span.read_only)
        return refuse(asked, lane, address, PTX_FAULT_ILLEGAL_ADDRESS, "read-only");
    if (asked->access == ACCESS_ATOMIC && space == SPACE_LOCAL)
        return refuse(asked, lane, address, PTX_FAULT_INVALID_ADDRESS_SPACE, "no place for an atomic");
    *where = span.bytes + offset + (space == SPACE_LOCAL ? (size_t)lane * asked->warp->local_stride : 0);
    if (asked->bytes > span.size - offset) {
        unsigned char *padded = memset(asked->warp->worker->padded[lane], UNSET_BYTE, WIDEST_ACCESS);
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
    if ((asked->access != ACCESS_READ && span.read_only) ||
        (asked->access == ACCESS_ATOMIC && space == SPACE_LOCAL))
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

/* Each lane may add a span, and none may go while an instruction holds pointers into it. */
static void make_room_for_spans(ptx_worker *worker) {
    if (worker->span_count > COUNT_OF(worker->spans) - PTX_WARP_SIZE)
        access_release_spans(worker);
}

bool access_read(ptx_warp *warp, const ptx_instruction *in, unsigned lane, uint64_t address, unsigned bytes,
                 void *out) {
    unsigned char *where;
    make_room_for_spans(warp->worker);
    if (!locate_lane(&(request){warp, in, SPACE_GENERIC, ACCESS_READ, bytes, bytes, 0}, lane, address,
                     &where))
        return false;
    memcpy(out, where, bytes);
    return true;
}

ptx_step access_copy(ptx_warp *warp, const ptx_instruction *in, uint32_t active, unsigned filled) {
    make_room_for_spans(warp->worker);
    ptx_row *rows = warp->rows;
    FOR_EACH_LANE (lane, active) {
        uint32_t target = rows[in->operand[0]][lane] + rows[in->operand[1]][lane];
        uint32_t size = rows[in->operand[2]][lane], copied = rows[in->operand[filled]][lane];
        if ((size != 4 && size != 8 && size != 16) || copied > size)
            return warp_fault(warp, in, lane, PTX_FAULT_ILLEGAL_INSTRUCTION, "cp.async of %u bytes into %u",
                              copied, size);
        unsigned char *to, *from, bytes[WIDEST_ACCESS] = {0};
        if (copied && !locate_lane(&(request){warp, in, SPACE_GLOBAL, ACCESS_READ, copied, size, 0}, lane,
                                   rows[in->base][lane] + in->immediate, &from))
            return STEP_FAULT;
        if (!locate_lane(&(request){warp, in, SPACE_SHARED, ACCESS_WRITE, size, size, 0}, lane, target, &to))
            return STEP_FAULT;
        memcpy(to, copied ? memcpy(bytes, from, copied) : bytes, size);
    }
    return STEP_NEXT;
}

bool access_locate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_access access,
                   unsigned char *where[PTX_WARP_SIZE]) {
    make_room_for_spans(warp->worker);
    if (in->polls)
        warp->loops_left = min_size(warp->loops_left, LOOPS_WHILE_POLLING);
    uint64_t addresses[PTX_WARP_SIZE];
    const uint64_t *base = warp->rows[in->base];
    uint64_t offset = in->immediate, mask = space_has_window(in->space) ? UINT32_MAX : UINT64_MAX;
    FOR_ALL_LANES (lane)
        addresses[lane] = (base[lane] + offset) & mask;
    /* Idle lanes borrow an active lane's address, so that they pass when it does. */
    uint64_t borrowed = addresses[__builtin_ctz(active)];
    FOR_EACH_LANE (lane, ~active)
        addresses[lane] = borrowed;

    unsigned bytes = type_bytes(in->type) * in->elements;
    request asked = {warp, in, in->space, access, bytes, bytes, access == ACCESS_READ ? in->used_bytes : 0};
    if (locate_together(&asked, active, addresses, where))
        return true;
    FOR_EACH_LANE (lane, active)
        if (!locate_lane(&asked, lane, addresses[lane], &where[lane]))
            return false;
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
static bool are_consecutive(const uint64_t *addresses, uint64_t mask, unsigned bytes);
FOR_EITHER_WIDTH(bool, are_consecutive, (const uint64_t *addresses, uint64_t mask, unsigned bytes),
                 (addresses, mask, bytes))

unsigned char *access_locate_run(ptx_warp *warp, const ptx_instruction *in, ptx_access access) {
    const uint64_t *base = warp->rows[in->base];
    unsigned bytes = type_bytes(in->type);
    uint64_t mask = space_has_window(in->space) ? UINT32_MAX : UINT64_MAX,
             first = (base[0] + in->immediate) & mask;
    request asked = {warp, in, in->space, access, bytes, bytes, 0};
    ptx_space space = space_of(&asked, first);
    if ((uint32_t)(base[1] - base[0]) != bytes || first & (bytes - 1) || space == SPACE_LOCAL ||
        !are_consecutive(base, mask, bytes))
        return NULL;
    ptx_span span;
    make_room_for_spans(warp->worker);
    if (!find_span(&asked, ALL_LANES, space, first, &span) || (access != ACCESS_READ && span.read_only))
        return NULL;
    uint64_t offset = first - span.address;
    return offset < span.size && PTX_WARP_SIZE * bytes <= span.size - offset ? span.bytes + offset : NULL;
}
