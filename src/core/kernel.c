#include "core/objects.h"
#include "core/options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define ARGUMENTS_ON_STACK 32

typedef struct {
    size_t count;
    size_t sizes[];
} parameter_list;

struct cupric_kernel {
    refcount references;
    cupric_code *code;
    CUkernel handle;
    _Atomic(parameter_list *) parameters; /* asked for on first use */
    char name[];
};

cupric_status cupric_kernel_create(cupric_code *code, const char *name, cupric_kernel **kernel) {
    REQUIRE(code);
    REQUIRE(name);
    REQUIRE(kernel);
    void *library;
    CUkernel handle;
    TRY(cupric_code_handle(code, &library));
    cupric_status status = call_cuLibraryGetKernel(&handle, library, cupric_code_symbol(code, name));
    if (status == CUPRIC_DRIVER_ERROR && cupric_error_code() == CUDA_ERROR_NOT_FOUND)
        return FAIL_WITH_CODE(
            status, CUDA_ERROR_NOT_FOUND,
            "CUDA_ERROR_NOT_FOUND: there is no kernel \"%s\"; a kernel must be extern \"C\", or be "
            "given to the compiler as a name expression",
            name);
    TRY(status);

    size_t name_size = strlen(name) + 1;
    cupric_kernel *made = calloc(1, sizeof *made + name_size);
    if (!made)
        return FAIL_NO_MEMORY();
    made->references = 1;
    made->code = cupric_code_retain(code);
    made->handle = handle;
    memcpy(made->name, name, name_size);
    *kernel = made;
    return CUPRIC_OK;
}

cupric_kernel *cupric_kernel_retain(cupric_kernel *kernel) {
    refcount_retain(&kernel->references);
    return kernel;
}

void cupric_kernel_release(cupric_kernel *kernel) {
    if (!kernel || !refcount_release(&kernel->references))
        return;
    cupric_code_release(kernel->code);
    free(kernel->parameters);
    free(kernel);
}

void *cupric_kernel_handle(const cupric_kernel *kernel) {
    return kernel->handle;
}

/* The driver has no call for the count: it refuses the index after the last. */
static cupric_status count_parameters(CUkernel handle, size_t *count) {
    cupric_status status;
    size_t offset, size;
    for (*count = 0; (status = call_cuKernelGetParamInfo(handle, *count, &offset, &size)) == CUPRIC_OK;)
        ++*count;
    return status == CUPRIC_DRIVER_ERROR && cupric_error_code() == CUDA_ERROR_INVALID_VALUE ? CUPRIC_OK
                                                                                            : status;
}

static cupric_status learn_parameters(cupric_kernel *kernel) {
    size_t count, offset;
    TRY(count_parameters(kernel->handle, &count));
    parameter_list *list = malloc(sizeof *list + count * sizeof *list->sizes), *none = NULL;
    if (!list)
        return FAIL_NO_MEMORY();
    list->count = count;
    cupric_status status = CUPRIC_OK;
    for (size_t i = 0; i < count && status == CUPRIC_OK; i++)
        status = call_cuKernelGetParamInfo(kernel->handle, i, &offset, &list->sizes[i]);
    if (status != CUPRIC_OK || !atomic_compare_exchange_strong(&kernel->parameters, &none, list))
        free(list);
    return status;
}

cupric_status cupric_kernel_parameters(cupric_kernel *kernel, const size_t **sizes, size_t *count) {
    REQUIRE(kernel);
    REQUIRE(sizes);
    REQUIRE(count);
    if (!kernel->parameters)
        TRY(learn_parameters(kernel));
    const parameter_list *list = kernel->parameters;
    *sizes = list->sizes;
    *count = list->count;
    return CUPRIC_OK;
}

static cupric_status check_arguments(cupric_kernel *kernel, const cupric_argument *arguments, size_t count) {
    const size_t *sizes;
    size_t expected;
    TRY(cupric_kernel_parameters(kernel, &sizes, &expected));
    if (count != expected)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "kernel %s takes %zu argument%s, not %zu", kernel->name,
                    expected, expected == 1 ? "" : "s", count);
    for (size_t i = 0; i < count; i++) {
        if (!arguments[i].value)
            return FAIL(CUPRIC_INVALID_ARGUMENT, "argument %zu of kernel %s has no value", i + 1,
                        kernel->name);
        if (arguments[i].size != sizes[i])
            return FAIL(CUPRIC_INVALID_ARGUMENT,
                        "argument %zu of kernel %s has %zu bytes, but its parameter has %zu", i + 1,
                        kernel->name, arguments[i].size, sizes[i]);
    }
    return CUPRIC_OK;
}

static bool is_empty(const unsigned extents[3]) {
    return !extents[0] || (!extents[1] && extents[2]);
}

static unsigned or_one(unsigned extent) {
    return extent ? extent : 1;
}

cupric_status cupric_launch(cupric_stream *stream, const cupric_launch_config *config, cupric_kernel *kernel,
                            const cupric_argument *arguments, size_t count) {
    REQUIRE(stream);
    REQUIRE(config);
    REQUIRE(kernel);
    if (count)
        REQUIRE(arguments);
    cupric_launch_config known;
    TRY(READ_OPTIONS(cupric_launch_config, config, &known));
    const unsigned *grid = known.grid, *block = known.block;
    if (is_empty(grid) || is_empty(block))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the %s of kernel %s is empty",
                    is_empty(grid) ? "grid" : "block", kernel->name);
    if (known.shared_bytes > UINT_MAX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%zu bytes of shared memory are too many", known.shared_bytes);
    TRY(check_arguments(kernel, arguments, count));

    void *on_stack[ARGUMENTS_ON_STACK];
    void **values = count <= ARGUMENTS_ON_STACK ? on_stack : malloc(count * sizeof *values);
    if (!values)
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < count; i++)
        values[i] = (void *)arguments[i].value;
    cupric_status status = call_cuLaunchKernel(
        (CUfunction)kernel->handle, grid[0], or_one(grid[1]), or_one(grid[2]), block[0], or_one(block[1]),
        or_one(block[2]), (unsigned)known.shared_bytes, stream->handle, count ? values : NULL, NULL);
    if (values != on_stack)
        free(values);
    if (status != CUPRIC_OK)
        error_record(cupric_error_code(), "%s, launching %s with %ux%ux%u blocks of %ux%ux%u threads",
                     cupric_error_message(), kernel->name, grid[0], or_one(grid[1]), or_one(grid[2]),
                     block[0], or_one(block[1]), or_one(block[2]));
    return status;
}
