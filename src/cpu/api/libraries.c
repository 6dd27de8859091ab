/* Loading libraries, and finding their kernels, modules and variables. */
#include "cpu/api/entry.h"
#include "cpu/code/function.h"
#include "cpu/code/image_source.h"
#include "cpu/code/jit.h"
#include "cpu/code/library.h"
#include "cpu/code/loaded_image.h"
#include "cpu/code/module.h"
#include "cpu/code/program.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/process/state.h"
#include "cpu/work/task.h"

#include <stdlib.h>

static CUresult check_library_options(const CUlibraryOption *options, unsigned count) {
    if (count)
        CU_REQUIRE(options);
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE)
            return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED,
                           "the CPU device has no unified functions, and takes no table of them");
        if (options[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
            return CU_INVALID("%d is not a library option", (int)options[i]);
    }
    return CUDA_SUCCESS;
}

static CUresult load_library(CUlibrary *handle, image_source source, CUjit_option *jit_names,
                             void **jit_values, unsigned jit_count, const CUlibraryOption *names,
                             unsigned count) {
    HELD loaded_image *loaded = NULL;
    jit_options options;
    CU_TRY(process_check_initialised());
    CU_REQUIRE(handle);
    CU_TRY(check_library_options(names, count));
    CU_TRY(jit_read(jit_count, jit_names, jit_values, &options));
    CU_TRY(loaded_image_create(source, &options, &loaded));
    return library_create(loaded, handle);
}

CUresult cpu_cuLibraryLoadData(CUlibrary *handle, const void *bytes, CUjit_option *jit_names,
                               void **jit_values, unsigned jit_count, CUlibraryOption *names, void **values,
                               unsigned count) {
    (void)values; /* the one option that is accepted needs no value */
    return load_library(handle, image_or_wrapper(bytes), jit_names, jit_values, jit_count, names, count);
}

CUresult cpu_cuLibraryLoadFromFile(CUlibrary *handle, const char *path, CUjit_option *jit_names,
                                   void **jit_values, unsigned jit_count, CUlibraryOption *names,
                                   void **values, unsigned count) {
    (void)values;
    CU_TRY(process_check_initialised());
    image_source file;
    CUresult result = image_from_file(path, &file);
    if (result == CUDA_SUCCESS)
        result = load_library(handle, file, jit_names, jit_values, jit_count, names, count);
    free(file.owned);
    return result;
}

CUresult cpu_cuLibraryUnload(CUlibrary handle) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_TRY(capture_check_unsafe_call());
    /* Queued kernels need their variables, in every context that has loaded the library. */
    library_visit_contexts(named, tasks_drain);
    return object_destroy(&library_type, handle);
}

CUresult cpu_cuLibraryGetKernel(CUkernel *found, CUlibrary handle, const char *name) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_REQUIRE(found);
    size_t index;
    CU_TRY(program_find_kernel(&named->source->program, name, &index));
    *found = named->kernels[index];
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryGetKernelCount(unsigned *count, CUlibrary handle) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_REQUIRE(count);
    *count = named->source->program.kernels.count;
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryEnumerateKernels(CUkernel *kernels, unsigned capacity, CUlibrary handle) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    return functions_enumerate(&named->source->program, named->kernels, kernels, capacity);
}

static CUresult acquire_current_module(CUlibrary handle, module **found) {
    HELD library *named = NULL;
    HELD context *current = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_TRY(context_acquire_current(&current));
    return library_acquire_module(named, current, found);
}

CUresult cpu_cuLibraryGetModule(CUmodule *found, CUlibrary handle) {
    HELD module *instance = NULL;
    CU_TRY(acquire_current_module(handle, &instance));
    CU_REQUIRE(found);
    *found = instance->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *name) {
    HELD module *instance = NULL;
    CU_TRY(acquire_current_module(handle, &instance));
    return loaded_image_find_variable(instance->source, instance->variable_addresses, name, false, address,
                                      size);
}

/* This needs no context. But an initial value may be the address of a variable that only a module has, so the
 * current context is used if there is one. */
CUresult cpu_cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *name) {
    HELD library *named = NULL;
    HELD module *instance = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CUresult result = acquire_current_module(handle, &instance);
    CU_TRY(result == CUDA_ERROR_INVALID_CONTEXT ? library_place_managed_variables(named) : result);
    return loaded_image_find_variable(named->source, named->source->managed_addresses, name, true, address,
                                      size);
}

CUresult cpu_cuLibraryGetUnifiedFunction(void **found, CUlibrary handle, const char *name) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_REQUIRE(found);
    CU_REQUIRE(name);
    return CU_INVALID("the CPU device has no unified functions, so `%.300s` is none", name);
}
