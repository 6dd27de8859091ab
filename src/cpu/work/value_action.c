#include "cpu/work/value_action.h"

#include "cpu/memory/address_space.h"
#include "cpu/memory/region.h"

typedef struct {
    action base;
    region *memory;
    void *word;
    bool is_wide;
    uint64_t value;
    unsigned comparison;
} value_job;

static void clear_job(void *self) {
    object_release(((value_job *)self)->memory);
}

static CUresult run_write(const action *self, context *ctx) {
    (void)ctx;
    const value_job *job = (const value_job *)self;
    CU_TRY(region_begin_use(job->memory));
    if (job->is_wide)
        __atomic_store_n((uint64_t *)job->word, job->value, __ATOMIC_SEQ_CST);
    else
        __atomic_store_n((uint32_t *)job->word, (uint32_t)job->value, __ATOMIC_SEQ_CST);
    return CUDA_SUCCESS;
}

static bool is_satisfied(const value_job *job, uint64_t word) {
    switch (job->comparison) {
    case CU_STREAM_WAIT_VALUE_GEQ: /* a counter may wrap round */
        return job->is_wide ? (int64_t)(word - job->value) >= 0 : (int32_t)(word - job->value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return word == job->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return word & job->value;
    default:
        return (word | job->value) != (job->is_wide ? UINT64_MAX : UINT32_MAX);
    }
}

static CUresult run_wait(const action *self, context *ctx) {
    (void)ctx;
    const value_job *job = (const value_job *)self;
    CU_TRY(region_begin_use(job->memory));
    uint64_t word = job->is_wide ? __atomic_load_n((uint64_t *)job->word, __ATOMIC_SEQ_CST)
                                 : __atomic_load_n((uint32_t *)job->word, __ATOMIC_SEQ_CST);
    return is_satisfied(job, word) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult value_action(value_operation operation, CUdeviceptr address, size_t width, uint64_t value,
                      unsigned flags, action **made) {
    static const object_type job_type = {.name = "value", .size = sizeof(value_job), .clear = clear_job};
    bool writes = operation == VALUE_WRITE;
    if (!writes && flags & CU_STREAM_WAIT_VALUE_FLUSH)
        return CU_UNSUPPORTED("the CPU device has no remote writes to flush");
    if (flags > (writes ? CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER : (unsigned)CU_STREAM_WAIT_VALUE_NOR))
        return CU_INVALID("unknown flags 0x%x", flags);
    if (address % width)
        return CU_INVALID("0x%llx is not aligned to %zu bytes", address, width);
    CU_TRY(action_create(&job_type, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, made));
    value_job *job = (value_job *)*made;
    unsigned char *bytes;
    CU_TRY(address_space_resolve(address, width, writes, &job->memory, &bytes));
    job->word = bytes;
    job->is_wide = width == sizeof(uint64_t);
    job->value = value;
    job->comparison = flags;
    job->base.run = writes ? run_write : run_wait;
    return CUDA_SUCCESS;
}
