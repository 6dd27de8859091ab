#include "ptx/interp/transfer.h"

#include "ptx/machine/memory.h"
#include "ptx/machine/sleep.h"

/* Blocks on other host threads may access the same memory, so each element is moved atomically. */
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

#define MOVE_AS(word) \
    __atomic_store_n((word *)to, __atomic_load_n((const word *)from, load_order), store_order)

INLINE void move_whole(void *to, const void *from, unsigned bytes, int load_order, int store_order) {
    if (bytes == 1)
        MOVE_AS(uint8_t);
    else if (bytes == 2)
        MOVE_AS(uint16_t);
    else if (bytes == 4)
        MOVE_AS(uint32_t);
    else if (bytes == 8)
        MOVE_AS(uint64_t);
    else
        *(volatile widest_value *)to = *(const volatile widest_value *)from;
}

/* A GPU moves a whole vector at once, and CUB counts on that to pass a flag and a value between blocks. A
 * volatile or ordered access may be such a flag too, so on the host it acquires or releases. */
static bool moves_whole(const ptx_instruction *in) {
    return (in->elements > 1 || in->may_poll) && !space_has_window(in->space);
}

static bool needs_fence(const ptx_instruction *in) {
    return in->ordering >= ORDER_ACQUIRE;
}

static void store_whole(ptx_warp *warp, const ptx_instruction *in, uint32_t active, unsigned char **where) {
    unsigned bytes = type_bytes(in->type);
    _Alignas(WIDEST_ACCESS) unsigned char whole[PTX_WARP_SIZE][WIDEST_ACCESS];
    unsigned char *staged[PTX_WARP_SIZE];
    FOR_ALL_LANES (lane)
        staged[lane] = whole[lane];
    for (unsigned i = 0; i < in->elements; i++)
        store_element(warp->rows[in->values[i]], staged, i * bytes, bytes, active);
    FOR_EACH_LANE (lane, active)
        if (in->may_poll)
            move_whole(where[lane], whole[lane], in->elements * bytes, __ATOMIC_RELAXED, __ATOMIC_RELEASE);
        else
            move_whole(where[lane], whole[lane], in->elements * bytes, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

ptx_step load(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!memory_locate(warp, in, active, ACCESS_READ, where))
        return STEP_FAULT;
    if (in->may_poll)
        sleep_watch(warp, in, active, where[__builtin_ctz(active)]);
    _Alignas(WIDEST_ACCESS) unsigned char whole[PTX_WARP_SIZE][WIDEST_ACCESS];
    unsigned bytes = type_bytes(in->type), vector_bytes = in->elements * bytes;
    FOR_EACH_LANE (lane, moves_whole(in) ? active : 0) {
        move_whole(whole[lane], where[lane], vector_bytes, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
        where[lane] = whole[lane];
    }
    for (unsigned i = 0; i < in->elements; i++)
        load_element(warp->rows[in->results[i]], where, i * bytes, in->type, active);
    if (needs_fence(in))
        atomic_thread_fence(memory_order_seq_cst);
    return STEP_NEXT;
}

ptx_step store(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!memory_locate(warp, in, active, ACCESS_WRITE, where))
        return STEP_FAULT;
    sleep_unwatch(warp, active);
    if (needs_fence(in))
        atomic_thread_fence(memory_order_seq_cst);
    if (moves_whole(in)) {
        store_whole(warp, in, active, where);
        return STEP_NEXT;
    }
    unsigned bytes = type_bytes(in->type);
    for (unsigned i = 0; i < in->elements; i++)
        store_element(warp->rows[in->values[i]], where, i * bytes, bytes, active);
    return STEP_NEXT;
}

/* The fast path is for the commonest access: a whole warp moves consecutive words, one for each lane. These
 * loops need no atomics, since the host's vector instructions never split an aligned word. */

INLINE ptx_step load_words_body(ptx_warp *warp, const interp_op *op, uint32_t active) {
    const ptx_instruction *in = op->in;
    const void *words = active == ALL_LANES ? memory_locate_consecutive(warp, in, ACCESS_READ) : NULL;
    if (!words)
        return load(warp, in, active);
    uint64_t *row = warp->rows[in->result];
    if (in->type == TYPE_s32)
        FOR_ALL_LANES (lane)
            row[lane] = (uint64_t)((const int32_t *)words)[lane];
    else if (type_bytes(in->type) == 4)
        FOR_ALL_LANES (lane)
            row[lane] = ((const uint32_t *)words)[lane];
    else
        FOR_ALL_LANES (lane)
            row[lane] = ((const uint64_t *)words)[lane];
    return STEP_NEXT;
}
SIMD_HANDLER(load_words)

INLINE ptx_step store_words_body(ptx_warp *warp, const interp_op *op, uint32_t active) {
    const ptx_instruction *in = op->in;
    void *words = active == ALL_LANES ? memory_locate_consecutive(warp, in, ACCESS_WRITE) : NULL;
    if (!words)
        return store(warp, in, active);
    const uint64_t *row = warp->rows[in->values[0]];
    if (type_bytes(in->type) == 4)
        FOR_ALL_LANES (lane)
            ((uint32_t *)words)[lane] = row[lane];
    else
        FOR_ALL_LANES (lane)
            ((uint64_t *)words)[lane] = row[lane];
    return STEP_NEXT;
}
SIMD_HANDLER(store_words)

interp_handler *transfer_fast_handler(const ptx_instruction *in) {
    if (in->elements > 1 || type_bytes(in->type) < 4 || needs_fence(in) || moves_whole(in))
        return NULL;
    if (is_plain_load(in))
        return SIMD_BEST(load_words);
    return is_plain_store(in) ? SIMD_BEST(store_words) : NULL;
}
