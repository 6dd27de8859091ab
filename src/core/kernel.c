#include "core/objects.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)CUPRIC_KERNEL_CLUSTER_SCHEDULING_POLICY_PREFERENCE ==
                   CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
               "this enum is the driver's");

/* Takes over the reference to `code`. */
static cupric_status create(CUkernel handle, cupric_code *code, const char *name, cupric_kernel **kernel) {
    size_t name_size = strlen(name) + 1;
    cupric_kernel *made = calloc(1, sizeof *made + name_size);
    if (!made) {
        cupric_code_release(code);
        return FAIL_NO_MEMORY();
    }
    made->references = 1;
    made->code = code;
    made->handle = handle;
    memcpy(made->name, name, name_size);
    *kernel = made;
    return CUPRIC_OK;
}

cupric_status cupric_kernel_create(cupric_code *code, const char *name, cupric_kernel **kernel) {
    REQUIRE(code);
    REQUIRE(name);
    REQUIRE(kernel);
    void *library;
    CUkernel handle;
    TRY(cupric_code_handle(code, &library));
    cupric_status status = call_cuLibraryGetKernel(&handle, library, cupric_code_symbol(code, name));
    if (driver_gave(status, CUDA_ERROR_NOT_FOUND))
        return FAIL_WITH_CODE(
            status, CUDA_ERROR_NOT_FOUND,
            "CUDA_ERROR_NOT_FOUND: there is no kernel \"%s\"; a kernel must be extern \"C\", or be "
            "given to the compiler as a name expression",
            name);
    TRY(status);
    return create(handle, cupric_code_retain(code), name, kernel);
}

cupric_status cupric_kernel_wrap(void *handle, cupric_kernel **kernel) {
    REQUIRE(kernel);
    /* The driver would dereference any address that it is given. */
    if ((uintptr_t)handle < 4 * KIB)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%#zx is not the handle of a kernel", (size_t)(uintptr_t)handle);
    const char *name;
    CUlibrary library = NULL;
    TRY(driver_use());
    TRY(call_cuKernelGetName(&name, handle));
    cupric_status status = call_cuKernelGetLibrary(&library, handle);
    if (status != CUPRIC_SYMBOL_NOT_FOUND)
        TRY(status);
    return create(handle, library ? code_of_library(library) : NULL, name, kernel);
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
    free(kernel->types);
    free(kernel);
}

/* The driver has no call for the count: it refuses the index after the last. */
static cupric_status count_parameters(CUkernel handle, size_t *count) {
    cupric_status status;
    size_t offset, size;
    for (*count = 0; (status = call_cuKernelGetParamInfo(handle, *count, &offset, &size)) == CUPRIC_OK;)
        ++*count;
    return driver_gave(status, CUDA_ERROR_INVALID_VALUE) ? CUPRIC_OK : status;
}

static cupric_status learn_parameters(cupric_kernel *kernel) {
    size_t count;
    TRY(count_parameters(kernel->handle, &count));
    parameter_list *list = malloc(sizeof *list + count * sizeof *list->items), *none = NULL;
    if (!list)
        return FAIL_NO_MEMORY();
    list->count = count;
    cupric_status status = CUPRIC_OK;
    for (size_t i = 0; i < count && status == CUPRIC_OK; i++)
        status = call_cuKernelGetParamInfo(kernel->handle, i, &list->items[i].offset, &list->items[i].size);
    if (status != CUPRIC_OK || !atomic_compare_exchange_strong(&kernel->parameters, &none, list))
        free(list);
    return status;
}

cupric_status cupric_kernel_parameters(cupric_kernel *kernel, cupric_stream *stream,
                                       const cupric_parameter **parameters, size_t *count) {
    REQUIRE(kernel);
    REQUIRE(parameters);
    REQUIRE(count);
    if (!kernel->parameters) {
        context_guard in_context;
        TRY(stream_guard_begin(stream ? stream : cupric_stream_default(), &in_context));
        TRY(context_guard_end(in_context, learn_parameters(kernel)));
    }
    const parameter_list *list = kernel->parameters;
    *parameters = list->items;
    *count = list->count;
    return CUPRIC_OK;
}

cupric_status cupric_kernel_get(cupric_kernel *kernel, const cupric_device *device,
                                cupric_kernel_attribute attribute, int *value) {
    REQUIRE(kernel);
    REQUIRE(device);
    REQUIRE(value);
    TRY(driver_use());
    return call_cuKernelGetAttribute(value, (CUfunction_attribute)attribute, kernel->handle, device->handle);
}

cupric_status cupric_kernel_set(cupric_kernel *kernel, const cupric_device *device,
                                cupric_kernel_attribute attribute, int value) {
    REQUIRE(kernel);
    REQUIRE(device);
    TRY(driver_use());
    return call_cuKernelSetAttribute((CUfunction_attribute)attribute, value, kernel->handle, device->handle);
}

void *cupric_kernel_handle(const cupric_kernel *kernel) {
    return kernel->handle;
}

const char *cupric_kernel_name(const cupric_kernel *kernel) {
    return kernel->name;
}

cupric_code *cupric_kernel_code(const cupric_kernel *kernel) {
    return kernel->code;
}
