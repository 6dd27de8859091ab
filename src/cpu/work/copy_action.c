#include "cpu/work/copy_action.h"

#include "base/host_memory.h"
#include "cpu/memory/address_space.h"
#include "cpu/memory/array.h"
#include "cpu/memory/region.h"

#include <stdlib.h>
#include <string.h>

/* Up to this size, a pageable source is copied to a staging buffer, and the caller does not wait. */
#define MAX_STAGED_BYTES MIB

/* The source or the destination, as the caller describes it. */
typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, pitch, height;
} end_description;

#define END_OF(copy, end)                                                                                  \
    (end_description) {                                                                                    \
        (copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device, (copy)->end##Array,               \
            (copy)->end##XInBytes, (copy)->end##Y, (copy)->end##Z, (copy)->end##Pitch, (copy)->end##Height \
    }

typedef struct {
    region *memory; /* null if it is pageable */
    unsigned char *bytes;
    size_t pitch, slice;
} copy_end;

typedef struct {
    action base;
    copy_end to, from;
    size_t width, height, depth;
    unsigned char *staged;
} copy_job;

static void clear_job(void *self) {
    copy_job *job = self;
    object_release(job->to.memory);
    object_release(job->from.memory);
    free(job->staged);
}

static void move(const copy_job *job, const copy_end *to) {
    for (size_t z = 0; z < job->depth; z++)
        for (size_t y = 0; y < job->height; y++)
            memmove(to->bytes + z * to->slice + y * to->pitch,
                    job->from.bytes + z * job->from.slice + y * job->from.pitch, job->width);
}

static CUresult run_copy(const action *self, context *ctx) {
    (void)ctx;
    const copy_job *job = (const copy_job *)self;
    CU_TRY(region_begin_use(job->to.memory));
    CU_TRY(region_begin_use(job->from.memory));
    move(job, &job->to);
    return CUDA_SUCCESS;
}

static bool exceeds(size_t start, size_t length, size_t limit) {
    return start > limit || length > limit - start;
}

/* Turns an array into the linear memory that holds it. */
static CUresult flatten_array(const copy_job *job, const char *role, end_description *end) {
    HELD array *named = NULL;
    CU_TRY(array_acquire(end->array, &named));
    if (exceeds(end->x, job->width, named->row_bytes) || exceeds(end->y, job->height, named->rows) ||
        exceeds(end->z, job->depth, named->layers))
        return CU_INVALID("the %s is out of bounds: its array has %zu layers of %zu rows of %zu bytes", role,
                          named->layers, named->rows, named->row_bytes);
    end->type = CU_MEMORYTYPE_DEVICE;
    end->device = named->address;
    end->pitch = named->row_bytes;
    end->height = named->rows;
    return CUDA_SUCCESS;
}

static bool add_product(size_t *sum, size_t a, size_t b) {
    size_t product;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

/* Finds the strides, the first byte and the distance to the last. */
static CUresult measure(const copy_job *job, const char *role, const end_description *end, copy_end *found,
                        uint64_t *address, size_t *span) {
    size_t height = end->height ? end->height : job->height;
    found->pitch = end->pitch ? end->pitch : job->width;
    if ((job->height > 1 || job->depth > 1) && exceeds(end->x, job->width, found->pitch))
        return CU_INVALID("the %s's pitch, %zu, is less than the row that is copied", role, found->pitch);
    if (job->depth > 1 && exceeds(end->y, job->height, height))
        return CU_INVALID("the %s's height, %zu, is less than the rows that are copied", role, height);
    *span = job->width;
    if (!add_product(&found->slice, found->pitch, height) || !add_product(address, end->x, 1) ||
        !add_product(address, end->y, found->pitch) || !add_product(address, end->z, found->slice) ||
        !add_product(span, job->height - 1, found->pitch) || !add_product(span, job->depth - 1, found->slice))
        return CU_INVALID("the %s is out of bounds: it would pass the last address", role);
    return CUDA_SUCCESS;
}

static CUresult resolve(const copy_job *job, end_description end, bool written, copy_end *found) {
    const char *role = written ? "destination" : "source";
    if (end.type < CU_MEMORYTYPE_HOST || end.type > CU_MEMORYTYPE_UNIFIED)
        return CU_INVALID("the %s's memory type is %d, which names none", role, (int)end.type);
    if (end.type == CU_MEMORYTYPE_ARRAY)
        CU_TRY(flatten_array(job, role, &end));
    uint64_t start = end.type == CU_MEMORYTYPE_HOST ? (uintptr_t)end.host : end.device, address = start;
    size_t span;
    if (!start)
        return CU_INVALID("the %s is null", role);
    CU_TRY(measure(job, role, &end, found, &address, &span));
    HELD region *first = address_space_find(start);
    if (!first && end.type != CU_MEMORYTYPE_DEVICE && !address_is_for_device(start)) {
        found->bytes = (unsigned char *)(uintptr_t)address;
        return host_is_mapped(address, span) ? CUDA_SUCCESS
                                             : CU_INVALID("the %s, %zu bytes at %p, is not all mapped", role,
                                                          span, (void *)found->bytes);
    }
    CU_TRY(address_space_resolve(address, span, written, &found->memory, &found->bytes));
    return found->memory == first ? CUDA_SUCCESS
                                  : CU_INVALID("the %s's offsets lead out of its allocation", role);
}

bool copy_is_empty(const CUDA_MEMCPY3D *described) {
    return !described->WidthInBytes || !described->Height || !described->Depth;
}

CUresult copy_action(const CUDA_MEMCPY3D *described, action **made) {
    static const object_type job_type = {.name = "copy", .size = sizeof(copy_job), .clear = clear_job};
    if (copy_is_empty(described))
        return CU_INVALID("the copy is empty");
    if (described->srcLOD || described->dstLOD)
        return CU_INVALID("the levels of detail must be 0");
    CU_TRY(action_create(&job_type, CU_GRAPH_NODE_TYPE_MEMCPY, made));
    copy_job *job = (copy_job *)*made;
    job->base.node.memcpy.copyParams = *described;
    job->base.run = run_copy;
    job->width = described->WidthInBytes;
    job->height = described->Height;
    job->depth = described->Depth;
    CU_TRY(resolve(job, END_OF(described, dst), true, &job->to));
    return resolve(job, END_OF(described, src), false, &job->from);
}

static bool is_on_host(const copy_end *end) {
    return !end->memory || end->memory->kind >= REGION_PINNED;
}

static bool makes_caller_wait(const copy_end *end) {
    return is_on_host(end) || end->memory->syncs_copies;
}

/* Copies a pageable source to a staging buffer, so that the caller may reuse it at once. */
static bool stage(copy_job *job) {
    size_t slice = job->width * job->height;
    if (slice * job->depth > MAX_STAGED_BYTES || !(job->staged = malloc(slice * job->depth)))
        return false;
    copy_end staged = {NULL, job->staged, job->width, slice};
    move(job, &staged);
    job->from = staged;
    return true;
}

bool copy_prepare_for_stream(action *self, bool synchronous) {
    copy_job *job = (copy_job *)self;
    if (synchronous)
        return makes_caller_wait(&job->to) || makes_caller_wait(&job->from);
    if (!job->to.memory || (is_on_host(&job->to) && is_on_host(&job->from)))
        return true;
    return !job->from.memory && !stage(job);
}
