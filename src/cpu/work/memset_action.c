#include "cpu/work/memset_action.h"

#include "cpu/memory/address_space.h"
#include "cpu/memory/region.h"

#include <string.h>

typedef struct {
    action base;
    region *memory;
    unsigned char *bytes;
} memset_job;

static void clear_job(void *self) {
    object_release(((memset_job *)self)->memory);
}

static void set_row(unsigned char *row, size_t size, uint32_t pattern) {
    size_t done = 0;
    for (; size - done >= sizeof pattern; done += sizeof pattern)
        memcpy(row + done, &pattern, sizeof pattern);
    memcpy(row + done, &pattern, size - done);
}

static uint32_t repeat_to_32_bits(uint32_t value, unsigned element_bytes) {
    if (element_bytes == 1)
        return (uint8_t)value * 0x01010101u;
    return element_bytes == 2 ? (uint16_t)value * 0x00010001u : value;
}

static CUresult run_memset(const action *self, context *ctx) {
    (void)ctx;
    const memset_job *job = (const memset_job *)self;
    const CUDA_MEMSET_NODE_PARAMS_v2 *described = &self->node.memset;
    CU_TRY(region_begin_use(job->memory));
    uint32_t pattern = repeat_to_32_bits(described->value, described->elementSize);
    for (size_t y = 0; y < described->height; y++)
        set_row(job->bytes + y * described->pitch, described->width * described->elementSize, pattern);
    return CUDA_SUCCESS;
}

static CUresult measure(const CUDA_MEMSET_NODE_PARAMS_v2 *described, size_t *span) {
    unsigned element = described->elementSize;
    if (element != 1 && element != 2 && element != 4)
        return CU_INVALID("an element has 1, 2 or 4 bytes, not %u", element);
    if (!described->width || !described->height)
        return CU_INVALID("the memset is empty");
    if (described->dst % element || (described->height > 1 && described->pitch % element))
        return CU_INVALID("the destination, 0x%llx, or its pitch is not aligned to %u bytes", described->dst,
                          element);
    size_t row;
    if (__builtin_mul_overflow(described->width, element, &row) ||
        __builtin_mul_overflow(described->height - 1, described->pitch, span) ||
        __builtin_add_overflow(*span, row, span))
        return CU_INVALID("the fill is too large for any allocation");
    if (described->height > 1 && described->pitch < row)
        return CU_INVALID("the pitch, %zu, is less than a row of %zu bytes", described->pitch, row);
    return CUDA_SUCCESS;
}

CUresult memset_action(const CUDA_MEMSET_NODE_PARAMS_v2 *described, action **made) {
    static const object_type job_type = {.name = "memset", .size = sizeof(memset_job), .clear = clear_job};
    size_t span;
    CU_TRY(measure(described, &span));
    CU_TRY(action_create(&job_type, CU_GRAPH_NODE_TYPE_MEMSET, made));
    memset_job *job = (memset_job *)*made;
    job->base.node.memset = *described;
    job->base.run = run_memset;
    return address_space_resolve(described->dst, span, true, &job->memory, &job->bytes);
}

bool memset_makes_caller_wait(const action *self) {
    const region *memory = ((const memset_job *)self)->memory;
    return region_is_host(memory) || memory->syncs_copies;
}
