/* Checked memory access. No address that a kernel computes reaches the host without passing access_locate. */
#include "cpu/ptx/machine.h"
#include "cpu/ptx/scalar.h"

#include <inttypes.h>
#include <stdio.h>

/* One instruction's access. */
typedef struct {
    ptx_warp *warp;
    const ptx_instruction *in;
    ptx_space space; /* as the instruction names it */
    ptx_access access;
    unsigned bytes, alignment;
} request;

void access_release_spans(ptx_worker *worker) {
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
        if (address - space_window(space) <= UINT32_MAX)
            return space;
    return SPACE_GLOBAL;
}

static uint32_t least_local_bytes(const ptx_warp *warp, uint32_t lanes) {
    if (lanes & ~warp->in_calls)
        return warp->worker->launch->kernel->frame_bytes;
    uint32_t least = UINT32_MAX;
    FOR_EACH_LANE (lane, lanes)
        least = min_size(least, call_local_bytes(warp, lane));
    return least;
}

/* The memory in which `address` must lie. Local memory has the place of lane 0, and the size that all `lanes`
 * have. */
static bool find_span(const request *asked, uint32_t lanes, ptx_space space, uint64_t address,
                      ptx_span *span) {
    ptx_worker *worker = asked->warp->worker;
    const ptx_launch *launch = worker->launch;
    uint64_t start = asked->space == SPACE_GENERIC ? space_window(space) : 0;
    if (space == SPACE_SHARED)
        *span = (ptx_span){start, worker->shared_bytes, worker->shared, false, NULL};
    else if (space == SPACE_LOCAL)
        *span = (ptx_span){start, least_local_bytes(asked->warp, lanes), asked->warp->local, false, NULL};
    else if (space == SPACE_PARAM)
        *span = (ptx_span){start, launch->kernel->parameter_bytes, launch->parameters, true, NULL};
    else
        return find_allocation(worker, address, span);
    return true;
}

static bool refuse(const request *asked, unsigned lane, uint64_t address, CUresult code, const char *reason) {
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
        return refuse(asked, lane, address, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned");
    if (!find_span(asked, 1u << lane, space, address, &span)) {
        asked->warp->worker->launch->memory->describe(address, reason, sizeof reason);
        return refuse(asked, lane, address, CUDA_ERROR_ILLEGAL_ADDRESS, reason);
    }
    uint64_t offset = address - span.address;
    if (offset >= span.size || asked->bytes > span.size - offset) {
        snprintf(reason, sizeof reason, "out of bounds: offset %" PRIu64 " in %" PRIu64 " bytes", offset,
                 span.size);
        return refuse(asked, lane, address, CUDA_ERROR_ILLEGAL_ADDRESS, reason);
    }
    if (asked->access != ACCESS_READ && span.read_only)
        return refuse(asked, lane, address, CUDA_ERROR_ILLEGAL_ADDRESS, "read-only");
    if (asked->access == ACCESS_ATOMIC && space == SPACE_LOCAL)
        return refuse(asked, lane, address, CUDA_ERROR_INVALID_ADDRESS_SPACE, "no place for an atomic");
    *where = span.bytes + offset + (space == SPACE_LOCAL ? (size_t)lane * asked->warp->local_stride : 0);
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
    if (!locate_lane(&(request){warp, in, SPACE_GENERIC, ACCESS_READ, bytes, bytes}, lane, address, &where))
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
            return warp_fault(warp, in, lane, CUDA_ERROR_ILLEGAL_INSTRUCTION, "cp.async of %u bytes into %u",
                              copied, size);
        unsigned char *to, *from, bytes[WIDEST_ACCESS] = {0};
        if (copied && !locate_lane(&(request){warp, in, SPACE_GLOBAL, ACCESS_READ, copied, size}, lane,
                                   rows[in->base][lane] + in->immediate, &from))
            return STEP_FAULT;
        if (!locate_lane(&(request){warp, in, SPACE_SHARED, ACCESS_WRITE, size, size}, lane, target, &to))
            return STEP_FAULT;
        memcpy(to, copied ? memcpy(bytes, from, copied) : bytes, size);
    }
    return STEP_NEXT;
}

bool access_locate(ptx_warp *warp, const ptx_instruction *in, uint32_t active, ptx_access access,
                   unsigned char *where[PTX_WARP_SIZE]) {
    make_room_for_spans(warp->worker);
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
    request asked = {warp, in, in->space, access, bytes, bytes};
    if (locate_together(&asked, active, addresses, where))
        return true;
    FOR_EACH_LANE (lane, active)
        if (!locate_lane(&asked, lane, addresses[lane], &where[lane]))
            return false;
    return true;
}

/* Other host threads run other blocks, so each element moves in one piece. */
#define LOAD_AS(word) row[lane] = (uint64_t)__atomic_load_n((word *)(where[lane] + offset), __ATOMIC_RELAXED)
#define STORE_AS(word) __atomic_store_n((word *)(where[lane] + offset), (word)row[lane], __ATOMIC_RELAXED)

#define FOR_ACTIVE_LANES(statement)                                                                   \
    do {                                                                                              \
        if (active == ALL_LANES)                                                                      \
            _Pragma("GCC unroll 8") for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++)(statement); \
        else                                                                                          \
            FOR_EACH_LANE (lane, active)                                                              \
                (statement);                                                                          \
    } while (0)

/* A register may be wider than what is loaded into it, so signed values are extended. */
static void load_element(uint64_t *row, unsigned char **where, size_t offset, ptx_type type,
                         uint32_t active) {
    if (type == TYPE_s8)
        FOR_ACTIVE_LANES(LOAD_AS(int8_t));
    else if (type == TYPE_s16)
        FOR_ACTIVE_LANES(LOAD_AS(int16_t));
    else if (type == TYPE_s32)
        FOR_ACTIVE_LANES(LOAD_AS(int32_t));
    else if (type_bytes(type) == 1)
        FOR_ACTIVE_LANES(LOAD_AS(uint8_t));
    else if (type_bytes(type) == 2)
        FOR_ACTIVE_LANES(LOAD_AS(uint16_t));
    else if (type_bytes(type) == 4)
        FOR_ACTIVE_LANES(LOAD_AS(uint32_t));
    else
        FOR_ACTIVE_LANES(LOAD_AS(uint64_t));
}

static void store_element(const uint64_t *row, unsigned char **where, size_t offset, unsigned bytes,
                          uint32_t active) {
    if (bytes == 1)
        FOR_ACTIVE_LANES(STORE_AS(uint8_t));
    else if (bytes == 2)
        FOR_ACTIVE_LANES(STORE_AS(uint16_t));
    else if (bytes == 4)
        FOR_ACTIVE_LANES(STORE_AS(uint32_t));
    else
        FOR_ACTIVE_LANES(STORE_AS(uint64_t));
}

typedef uint64_t widest_value __attribute__((vector_size(WIDEST_ACCESS), aligned(1), may_alias));

/* A GPU moves a whole vector at once, and CUB counts on that to pass a flag and a value between blocks. */
static void move_whole(void *to, const void *from, unsigned bytes) {
    if (bytes == 2)
        *(volatile uint16_t *)to = *(const volatile uint16_t *)from;
    else if (bytes == 4)
        *(volatile uint32_t *)to = *(const volatile uint32_t *)from;
    else if (bytes == 8)
        *(volatile uint64_t *)to = *(const volatile uint64_t *)from;
    else
        *(volatile widest_value *)to = *(const volatile widest_value *)from;
}

static bool moves_whole(const ptx_instruction *in) {
    return in->elements > 1 && !space_has_window(in->space);
}

static void store_vectors(ptx_warp *warp, const ptx_instruction *in, uint32_t active, unsigned char **where) {
    unsigned bytes = type_bytes(in->type);
    _Alignas(WIDEST_ACCESS) unsigned char whole[PTX_WARP_SIZE][WIDEST_ACCESS];
    unsigned char *staged[PTX_WARP_SIZE];
    FOR_ALL_LANES (lane)
        staged[lane] = whole[lane];
    for (unsigned i = 0; i < in->elements; i++)
        store_element(warp->rows[in->operand[i]], staged, i * bytes, bytes, active);
    FOR_EACH_LANE (lane, active)
        move_whole(where[lane], whole[lane], in->elements * bytes);
}

ptx_step access_load(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!access_locate(warp, in, active, ACCESS_READ, where))
        return STEP_FAULT;
    _Alignas(WIDEST_ACCESS) unsigned char whole[PTX_WARP_SIZE][WIDEST_ACCESS];
    FOR_EACH_LANE (lane, moves_whole(in) ? active : 0) {
        move_whole(whole[lane], where[lane], in->elements * type_bytes(in->type));
        where[lane] = whole[lane];
    }
    for (unsigned i = 0; i < in->elements; i++)
        load_element(warp->rows[in->operand[i]], where, i * type_bytes(in->type), in->type, active);
    if (in->fenced)
        atomic_thread_fence(memory_order_seq_cst);
    return STEP_NEXT;
}

ptx_step access_store(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!access_locate(warp, in, active, ACCESS_WRITE, where))
        return STEP_FAULT;
    if (in->fenced)
        atomic_thread_fence(memory_order_seq_cst);
    if (moves_whole(in)) {
        store_vectors(warp, in, active, where);
        return STEP_NEXT;
    }
    unsigned bytes = type_bytes(in->type);
    for (unsigned i = 0; i < in->elements; i++)
        store_element(warp->rows[in->operand[i]], where, i * bytes, bytes, active);
    return STEP_NEXT;
}
