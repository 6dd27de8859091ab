/* Loads and stores, once access.c has said where. */
#include "ptx/machine/machine.h"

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

/* A GPU moves a whole vector at once, and CUB counts on that to pass a flag and a value between blocks. What
 * is volatile or has an order is such a flag too, so it acquires or releases. */
static bool moves_whole(const ptx_instruction *in) {
    return (in->elements > 1 || in->polls) && !space_has_window(in->space);
}

static void store_whole(ptx_warp *warp, const ptx_instruction *in, uint32_t active, unsigned char **where) {
    unsigned bytes = type_bytes(in->type);
    _Alignas(WIDEST_ACCESS) unsigned char whole[PTX_WARP_SIZE][WIDEST_ACCESS];
    unsigned char *staged[PTX_WARP_SIZE];
    FOR_ALL_LANES (lane)
        staged[lane] = whole[lane];
    for (unsigned i = 0; i < in->elements; i++)
        store_element(warp->rows[in->operand[i]], staged, i * bytes, bytes, active);
    FOR_EACH_LANE (lane, active)
        if (in->polls)
            move_whole(where[lane], whole[lane], in->elements * bytes, __ATOMIC_RELAXED, __ATOMIC_RELEASE);
        else
            move_whole(where[lane], whole[lane], in->elements * bytes, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static ptx_step load_scattered(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!access_locate(warp, in, active, ACCESS_READ, where))
        return STEP_FAULT;
    if (in->polls)
        sleep_watch(warp, in, active, where[__builtin_ctz(active)]);
    _Alignas(WIDEST_ACCESS) unsigned char whole[PTX_WARP_SIZE][WIDEST_ACCESS];
    FOR_EACH_LANE (lane, moves_whole(in) ? active : 0) {
        move_whole(whole[lane], where[lane], in->elements * type_bytes(in->type), __ATOMIC_ACQUIRE,
                   __ATOMIC_RELAXED);
        where[lane] = whole[lane];
    }
    for (unsigned i = 0; i < in->elements; i++)
        load_element(warp->rows[in->operand[i]], where, i * type_bytes(in->type), in->type, active);
    if (in->fenced)
        atomic_thread_fence(memory_order_seq_cst);
    return STEP_NEXT;
}

static ptx_step store_scattered(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    unsigned char *where[PTX_WARP_SIZE];
    if (!access_locate(warp, in, active, ACCESS_WRITE, where))
        return STEP_FAULT;
    sleep_unwatch(warp, active);
    if (in->fenced)
        atomic_thread_fence(memory_order_seq_cst);
    if (moves_whole(in)) {
        store_whole(warp, in, active, where);
        return STEP_NEXT;
    }
    unsigned bytes = type_bytes(in->type);
    for (unsigned i = 0; i < in->elements; i++)
        store_element(warp->rows[in->operand[i]], where, i * bytes, bytes, active);
    return STEP_NEXT;
}

/* The commonest access: a whole warp, with one word each, side by side. A vector unit never splits a word. */
INLINE unsigned char *locate_words(ptx_warp *warp, const ptx_instruction *in, uint32_t active,
                                   ptx_access access) {
    bool plain = active == ALL_LANES && in->elements == 1 && !in->fenced && !moves_whole(in) &&
                 type_bytes(in->type) >= 4;
    return plain ? access_locate_run(warp, in, access) : NULL;
}

INLINE ptx_step access_load_body(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    const void *run = locate_words(warp, in, active, ACCESS_READ);
    uint64_t *row = warp->rows[in->operand[0]];
    if (!run)
        return load_scattered(warp, in, active);
    if (in->type == TYPE_s32)
        FOR_ALL_LANES (lane)
            row[lane] = (uint64_t)((const int32_t *)run)[lane];
    else if (type_bytes(in->type) == 4)
        FOR_ALL_LANES (lane)
            row[lane] = ((const uint32_t *)run)[lane];
    else
        FOR_ALL_LANES (lane)
            row[lane] = ((const uint64_t *)run)[lane];
    return STEP_NEXT;
}
WIDE_HANDLER(access_load)

INLINE ptx_step access_store_body(ptx_warp *warp, const ptx_instruction *in, uint32_t active) {
    void *run = locate_words(warp, in, active, ACCESS_WRITE);
    const uint64_t *row = warp->rows[in->operand[0]];
    if (!run)
        return store_scattered(warp, in, active);
    if (type_bytes(in->type) == 4)
        FOR_ALL_LANES (lane)
            ((uint32_t *)run)[lane] = row[lane];
    else
        FOR_ALL_LANES (lane)
            ((uint64_t *)run)[lane] = row[lane];
    return STEP_NEXT;
}
WIDE_HANDLER(access_store)
