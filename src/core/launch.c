#include "base/options.h"
#include "core/retained.h"

#include <limits.h>
#include <stdlib.h>

#define ARGUMENTS_ON_STACK 64

static bool is_empty(const unsigned extents[3]) {
    return !extents[0] || (!extents[1] && extents[2]);
}

static unsigned or_one(unsigned extent) {
    return extent ? extent : 1;
}

static CUlaunchAttributeValue *add_attribute(driver_launch *launch, CUlaunchAttributeID id) {
    CUlaunchAttribute *added = &launch->attributes[launch->config.numAttrs++];
    *added = (CUlaunchAttribute){.id = id};
    launch->config.attrs = launch->attributes;
    return &added->value;
}

static cupric_status add_cluster(const unsigned cluster[3], const cupric_kernel *kernel,
                                 driver_launch *launch) {
    if (is_empty(cluster))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the cluster of kernel %s is empty", kernel->name);
    CUlaunchAttributeValue *value = add_attribute(launch, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    value->clusterDim.x = cluster[0];
    value->clusterDim.y = or_one(cluster[1]);
    value->clusterDim.z = or_one(cluster[2]);
    CUlaunchConfig *config = &launch->config;
    if (__builtin_umul_overflow(config->gridDimX, value->clusterDim.x, &config->gridDimX) ||
        __builtin_umul_overflow(config->gridDimY, value->clusterDim.y, &config->gridDimY) ||
        __builtin_umul_overflow(config->gridDimZ, value->clusterDim.z, &config->gridDimZ))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the clusters of kernel %s have too many blocks", kernel->name);
    return CUPRIC_OK;
}

cupric_status check_shared_bytes(size_t count) {
    return count <= UINT_MAX
               ? CUPRIC_OK
               : FAIL(CUPRIC_INVALID_ARGUMENT, "%zu bytes of shared memory are too many", count);
}

cupric_status launch_for_driver(const cupric_launch_config *given, const cupric_kernel *kernel,
                                const cupric_stream *stream, driver_launch *converted) {
    cupric_launch_config known;
    TRY(READ_OPTIONS(cupric_launch_config, given, &known));
    const unsigned *grid = known.grid, *block = known.block;
    if (is_empty(grid) || is_empty(block))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the %s of kernel %s is empty",
                    is_empty(grid) ? "grid" : "block", kernel->name);
    TRY(check_shared_bytes(known.shared_bytes));
    if (known.flags & ~(unsigned)(CUPRIC_LAUNCH_COOPERATIVE | CUPRIC_LAUNCH_OVERLAP))
        return FAIL(CUPRIC_UNSUPPORTED, "unknown launch flags %#x", known.flags);
    converted->config = (CUlaunchConfig){grid[0],
                                         or_one(grid[1]),
                                         or_one(grid[2]),
                                         block[0],
                                         or_one(block[1]),
                                         or_one(block[2]),
                                         (unsigned)known.shared_bytes,
                                         stream->handle,
                                         NULL,
                                         0};
    if (known.cluster[0] | known.cluster[1] | known.cluster[2])
        TRY(add_cluster(known.cluster, kernel, converted));
    if (known.flags & CUPRIC_LAUNCH_COOPERATIVE)
        add_attribute(converted, CU_LAUNCH_ATTRIBUTE_COOPERATIVE)->cooperative = 1;
    if (known.flags & CUPRIC_LAUNCH_OVERLAP)
        add_attribute(converted, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            ->programmaticStreamSerializationAllowed = 1;
    return CUPRIC_OK;
}

static cupric_status collect_values(const cupric_kernel *kernel, const cupric_parameter *parameters,
                                    const cupric_argument *arguments, size_t count, void **values) {
    for (size_t i = 0; i < count; i++) {
        if (!(values[i] = (void *)arguments[i].value))
            return FAIL(CUPRIC_INVALID_ARGUMENT, "argument %zu of kernel %s has no value", i + 1,
                        kernel->name);
        if (arguments[i].size != parameters[i].size)
            return FAIL(CUPRIC_INVALID_ARGUMENT,
                        "argument %zu of kernel %s has %zu byte%s, but its parameter has %zu", i + 1,
                        kernel->name, arguments[i].size, arguments[i].size == 1 ? "" : "s",
                        parameters[i].size);
    }
    return CUPRIC_OK;
}

static cupric_status explain(cupric_status status, const CUlaunchConfig *config,
                             const cupric_kernel *kernel) {
    error_record(cupric_error_code(), "%s, launching %s with %ux%ux%u blocks of %ux%ux%u threads",
                 cupric_error_message(), kernel->name, config->gridDimX, config->gridDimY, config->gridDimZ,
                 config->blockDimX, config->blockDimY, config->blockDimZ);
    if (driver_gave(status, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE))
        return FAIL(CUPRIC_INVALID_ARGUMENT,
                    "the grid exceeds the limit of what the device can run at once: %s",
                    cupric_error_message());
    return status;
}

static void release_kernel(void *kernel) {
    cupric_kernel_release(kernel);
}

static cupric_status keep_in_capture(cupric_stream *stream, cupric_kernel *kernel) {
    retained_object *item;
    TRY(retained_object_create(kernel, release_kernel, &item));
    cupric_kernel_retain(kernel);
    if (!retained_list_adopt(stream, item)) {
        cupric_kernel_release(kernel);
        free(item);
    }
    return CUPRIC_OK;
}

static cupric_status queue(cupric_stream *stream, const CUlaunchConfig *config, cupric_kernel *kernel,
                           void **values) {
    if (stream->capture)
        TRY(keep_in_capture(stream, kernel));
    CUfunction function = (CUfunction)kernel->handle;
    cupric_status status =
        config->numAttrs ? call_cuLaunchKernelEx(config, function, values, NULL)
                         : call_cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
                                               config->blockDimX, config->blockDimY, config->blockDimZ,
                                               config->sharedMemBytes, config->hStream, values, NULL);
    return status == CUPRIC_OK ? status : explain(status, config, kernel);
}

cupric_status cupric_launch(cupric_stream *stream, const cupric_launch_config *config, cupric_kernel *kernel,
                            const cupric_argument *arguments, size_t count) {
    REQUIRE(stream);
    REQUIRE(config);
    REQUIRE(kernel);
    driver_launch converted;
    const cupric_parameter *parameters;
    size_t expected;
    TRY(launch_for_driver(config, kernel, stream, &converted));
    TRY(cupric_kernel_parameters(kernel, stream, &parameters, &expected));
    if (count != expected)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "kernel %s takes %zu argument%s, not %zu", kernel->name,
                    expected, expected == 1 ? "" : "s", count);
    if (count)
        REQUIRE(arguments);

    void *on_stack[ARGUMENTS_ON_STACK];
    void **values = count <= ARGUMENTS_ON_STACK ? on_stack : malloc(count * sizeof *values);
    if (!values)
        return FAIL_NO_MEMORY();
    context_guard in_context;
    cupric_status status = collect_values(kernel, parameters, arguments, count, values);
    if (status == CUPRIC_OK && (status = stream_guard_begin(stream, &in_context)) == CUPRIC_OK)
        status =
            context_guard_end(in_context, queue(stream, &converted.config, kernel, count ? values : NULL));
    if (values != on_stack)
        free(values);
    return status;
}
