/* Fills. Every form becomes the two-dimensional one. */
#include "cpu/api/entry.h"
#include "cpu/memory/address_space.h"
#include "cpu/stream/stream.h"

#include <string.h>

typedef struct {
    action base;
    region *memory;
    unsigned char *bytes;
} fill_job;

static void clear_job(void *self) {
    object_release(((fill_job *)self)->memory);
}

static void fill_row(unsigned char *row, size_t size, uint32_t pattern) {
    size_t done = 0;
    for (; size - done >= sizeof pattern; done += sizeof pattern)
        memcpy(row + done, &pattern, sizeof pattern);
    memcpy(row + done, &pattern, size - done);
}

static CUresult run_fill(const action *self, context *where) {
    (void)where;
    const fill_job *job = (const fill_job *)self;
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &self->node.memset;
    CU_TRY(region_begin_use(job->memory));
    uint32_t pattern = fill->elementSize == 1   ? (uint8_t)fill->value * 0x01010101u
                       : fill->elementSize == 2 ? (uint16_t)fill->value * 0x00010001u
                                                : fill->value;
    for (size_t y = 0; y < fill->height; y++)
        fill_row(job->bytes + y * fill->pitch, fill->width * fill->elementSize, pattern);
    return CUDA_SUCCESS;
}

static CUresult measure(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, size_t *span) {
    unsigned element = fill->elementSize;
    if (element != 1 && element != 2 && element != 4)
        return CU_INVALID("an element has 1, 2 or 4 bytes, not %u", element);
    if (!fill->width || !fill->height)
        return CU_INVALID("the fill is empty");
    if (fill->dst % element || (fill->height > 1 && fill->pitch % element))
        return CU_INVALID("the destination, 0x%llx, or its pitch is not aligned to %u bytes", fill->dst,
                          element);
    size_t row;
    if (__builtin_mul_overflow(fill->width, element, &row) ||
        __builtin_mul_overflow(fill->height - 1, fill->pitch, span) ||
        __builtin_add_overflow(*span, row, span))
        return CU_INVALID("the fill is too large for any allocation");
    if (fill->height > 1 && fill->pitch < row)
        return CU_INVALID("the pitch, %zu, is less than a row of %zu bytes", fill->pitch, row);
    return CUDA_SUCCESS;
}

CUresult fill_action(const CUDA_MEMSET_NODE_PARAMS_v2 *described, action **made) {
    static const object_type job_type = {.name = "fill", .size = sizeof(fill_job), .clear = clear_job};
    size_t span;
    CU_TRY(measure(described, &span));
    CU_TRY(action_create(&job_type, CU_GRAPH_NODE_TYPE_MEMSET, made));
    fill_job *job = (fill_job *)*made;
    job->base.node.memset = *described;
    job->base.run = run_fill;
    return region_resolve(described->dst, span, true, &job->memory, &job->bytes);
}

/* Without a stream, the caller still waits only for memory that the host can see. */
static CUresult submit(const CUDA_MEMSET_NODE_PARAMS_v2 *described, CUstream handle, bool synchronous) {
    HELD stream *queue = NULL;
    HELD action *work = NULL;
    CU_TRY(stream_acquire(handle, &queue));
    if (!described->width || !described->height)
        return CUDA_SUCCESS;
    CU_TRY(fill_action(described, &work));
    if (!synchronous)
        return stream_submit(queue, work);
    const region *memory = ((fill_job *)work)->memory;
    WORK_LOCKED;
    return stream_run(queue, work, region_is_host(memory) || memory->syncs_copies);
}

#define FILL(pitch, height) \
    (&(CUDA_MEMSET_NODE_PARAMS_v2){to, pitch, value, sizeof value, width, height, NULL})
#define FILLS(bits, type)                                                                                   \
    CUresult cpu_cuMemsetD##bits(CUdeviceptr to, type value, size_t width) {                                \
        return submit(FILL(0, 1), NULL, true);                                                              \
    }                                                                                                       \
    CUresult cpu_cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t width, CUstream handle) {        \
        return submit(FILL(0, 1), handle, false);                                                           \
    }                                                                                                       \
    CUresult cpu_cuMemsetD2D##bits(CUdeviceptr to, size_t pitch, type value, size_t width, size_t height) { \
        return submit(FILL(pitch, height), NULL, true);                                                     \
    }                                                                                                       \
    CUresult cpu_cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width,           \
                                          size_t height, CUstream handle) {                                 \
        return submit(FILL(pitch, height), handle, false);                                                  \
    }
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
