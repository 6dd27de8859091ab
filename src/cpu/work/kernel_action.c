#include "cpu/work/kernel_action.h"

#include "cpu/code/function.h"
#include "cpu/code/function_resolve.h"
#include "cpu/code/launch_shape.h"
#include "cpu/device/limits.h"
#include "cpu/work/kernel_run.h"
#include "ptx/ptx.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    action base;
    function *kernel;
    launch_shape shape;
    launch_attributes attributes;
    unsigned char *packed;
    void **pointers;       /* into `packed`, for whoever asks a graph for the arguments */
    void *arguments_owner; /* a reference to the job that owns those two, or null if this one does */
} launch_job;

static void clear_job(void *self) {
    launch_job *job = self;
    object_release(job->kernel);
    object_release(job->arguments_owner);
    if (job->arguments_owner)
        return;
    free(job->packed);
    free(job->pointers);
}

static CUresult run_launch(const action *self, context *ctx) {
    const launch_job *job = (const launch_job *)self;
    return kernel_run(job->kernel, &job->shape, job->packed, ctx);
}

static CUresult gather_from_pointers(const ptx_kernel *kernel, void **arguments, unsigned char *packed) {
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        if (!arguments || !arguments[i])
            return CU_INVALID("the kernel has %zu parameters, and no argument was given for index %zu",
                              kernel->parameters.count, i);
        memcpy(packed + kernel->parameters.items[i].offset, arguments[i], kernel->parameters.items[i].size);
    }
    return CUDA_SUCCESS;
}

static CUresult gather_from_buffer(const ptx_kernel *kernel, void **extra, unsigned char *packed) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CU_INVALID("%p is not a key for `extra`", extra[0]);
    }
    size_t given = buffer && size ? *size : 0;
    if (given < kernel->parameter_bytes)
        return CU_INVALID("the kernel takes %u bytes of arguments, and `extra` gives %zu",
                          kernel->parameter_bytes, given);
    if (given)
        memcpy(packed, buffer, kernel->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult gather(launch_job *job, void **arguments, void **extra) {
    const ptx_kernel *code = job->kernel->code;
    if (arguments && extra)
        return CU_INVALID("arguments are given both in `kernelParams` and in `extra`");
    job->packed = calloc(code->parameter_bytes + 1, 1);
    job->pointers = calloc(code->parameters.count + 1, sizeof *job->pointers);
    if (!job->packed || !job->pointers)
        return CU_NO_MEMORY();
    for (size_t i = 0; i < code->parameters.count; i++)
        job->pointers[i] = job->packed + code->parameters.items[i].offset;
    return extra ? gather_from_buffer(code, extra, job->packed)
                 : gather_from_pointers(code, arguments, job->packed);
}

static CUresult create_job(const launch_shape *shape, const launch_attributes *attributes, action **made) {
    static const object_type job_type = {.name = "launch", .size = sizeof(launch_job), .clear = clear_job};
    CU_TRY(action_create(&job_type, CU_GRAPH_NODE_TYPE_KERNEL, made));
    launch_job *job = (launch_job *)*made;
    job->base.run = run_launch;
    job->attributes = *attributes;
    job->shape = *shape;
    job->shape.cooperative = attributes->cooperative;
    memcpy(job->shape.cluster, attributes->cluster, sizeof attributes->cluster);
    return CUDA_SUCCESS;
}

/* Without `keeps_attributes`, the kernel's own cluster becomes an attribute, as it does on a GPU. */
static CUresult prepare(launch_job *job, bool keeps_attributes, context *ctx, void *handle, void **arguments,
                        void **extra) {
    const launch_shape *shape = &job->shape;
    uint32_t cluster[3];
    CU_TRY(function_resolve(handle, ctx, &job->kernel));
    CU_TRY(function_check_shape(job->kernel, shape, cluster));
    if (!keeps_attributes)
        memcpy(job->attributes.cluster, cluster, sizeof cluster);
    CU_TRY(gather(job, arguments, extra));
    const uint32_t *grid = shape->grid, *block = shape->block;
    CUfunction resolved = job->kernel->base.handle;
    job->base.node.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){resolved,
                                                         grid[0],
                                                         grid[1],
                                                         grid[2],
                                                         block[0],
                                                         block[1],
                                                         block[2],
                                                         shape->shared_bytes,
                                                         job->pointers,
                                                         .kern = handle == resolved ? NULL : handle,
                                                         .ctx = ctx->base.handle};
    return CUDA_SUCCESS;
}

#define SHAPE_OF(given)                                                        \
    (launch_shape) {                                                           \
        .grid = {(given)->gridDimX, (given)->gridDimY, (given)->gridDimZ},     \
        .block = {(given)->blockDimX, (given)->blockDimY, (given)->blockDimZ}, \
        .shared_bytes = (given)->sharedMemBytes                                \
    }

CUresult kernel_launch_action(const CUlaunchConfig *config, context *ctx, int priority, void *handle,
                              void **arguments, void **extra, action **made) {
    launch_attributes attributes = launch_attributes_default(priority);
    if (config->numAttrs)
        CU_REQUIRE(config->attrs);
    for (unsigned i = 0; i < config->numAttrs; i++)
        CU_TRY(launch_attributes_set(&attributes, config->attrs[i].id, &config->attrs[i].value));
    CU_TRY(create_job(&SHAPE_OF(config), &attributes, made));
    return prepare((launch_job *)*made, false, ctx, handle, arguments, extra);
}

const launch_attributes *kernel_action_attributes(const action *self) {
    return &((const launch_job *)self)->attributes;
}

/* `old` is null for a new node. */
CUresult kernel_action_update(const action *old, const CUDA_KERNEL_NODE_PARAMS_v3 *described, action **made) {
    HELD context *ctx = NULL;
    if (!described->func && !described->kern)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the node names no function and no kernel");
    CU_TRY(context_acquire(described->func ? NULL : described->ctx, &ctx));
    void *handle = described->func ? (void *)described->func : (void *)described->kern;
    launch_attributes attributes =
        old ? *kernel_action_attributes(old) : launch_attributes_default(LEAST_PRIORITY);
    launch_shape shape = SHAPE_OF(described);
    shape.is_node = true;
    CU_TRY(create_job(&shape, &attributes, made));
    return prepare((launch_job *)*made, old, ctx, handle, described->kernelParams, described->extra);
}

CUresult kernel_node_action(const CUDA_KERNEL_NODE_PARAMS_v3 *described, action **made) {
    return kernel_action_update(NULL, described, made);
}

/* The arguments stay where they are, since the program may have asked the node for their addresses. */
CUresult kernel_action_with(const action *self, const launch_attributes *attributes, action **made) {
    launch_job *model = (launch_job *)self;
    CU_TRY(create_job(&model->shape, attributes, made));
    launch_job *job = (launch_job *)*made;
    job->base.node = self->node;
    job->kernel = object_retain(model->kernel);
    job->arguments_owner = object_retain(model->arguments_owner ? model->arguments_owner : model);
    job->packed = model->packed;
    job->pointers = model->pointers;
    job->shape.is_node = true;
    return function_check_shape(job->kernel, &job->shape, (uint32_t[3]){0});
}

const char *kernel_action_name(const action *self) {
    return ((const launch_job *)self)->kernel->code->name;
}
