/* Loading modules, and finding their functions and variables. */
#include "cpu/api/entry.h"
#include "cpu/code/function.h"
#include "cpu/code/image_source.h"
#include "cpu/code/jit.h"
#include "cpu/code/loaded_image.h"
#include "cpu/code/module.h"
#include "cpu/code/program.h"
#include "cpu/device/context.h"
#include "cpu/graph/capture.h"
#include "cpu/process/state.h"
#include "cpu/work/task.h"

#include <stdlib.h>

static CUresult load_module(CUmodule *handle, image_source bytes, unsigned count, CUjit_option *names,
                            void **values) {
    HELD context *current = NULL;
    HELD loaded_image *source = NULL;
    HELD module *created = NULL;
    jit_options options;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    CU_TRY(jit_read(count, names, values, &options));
    CU_TRY(loaded_image_create(bytes, &options, &source));
    CU_TRY(module_create(source, NULL, current, &created));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleLoadDataEx(CUmodule *handle, const void *bytes, unsigned count, CUjit_option *names,
                                void **values) {
    return load_module(handle, image_in_memory(bytes), count, names, values);
}

CUresult cpu_cuModuleLoadData(CUmodule *handle, const void *bytes) {
    return cpu_cuModuleLoadDataEx(handle, bytes, 0, NULL, NULL);
}

CUresult cpu_cuModuleLoadFatBinary(CUmodule *handle, const void *bytes) {
    return cpu_cuModuleLoadData(handle, bytes);
}

CUresult cpu_cuModuleLoad(CUmodule *handle, const char *path) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    image_source file;
    CUresult result = image_from_file(path, &file);
    if (result == CUDA_SUCCESS)
        result = load_module(handle, file, 0, NULL, NULL);
    free(file.owned);
    return result;
}

CUresult cpu_cuModuleUnload(CUmodule handle) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_TRY(capture_check_unsafe_call());
    if (named->belongs_to_library)
        return CU_FAIL(CUDA_ERROR_NOT_PERMITTED, "the module belongs to a library: unload that instead");
    /* Queued kernels need their variables. */
    tasks_drain(named->base.owner);
    return object_destroy(&module_type, handle);
}

CUresult cpu_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(mode);
    *mode = functions_load_eagerly() ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleGetFunction(CUfunction *found, CUmodule handle, const char *name) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_REQUIRE(found);
    size_t index;
    CU_TRY(program_find_kernel(&named->source->program, name, &index));
    *found = named->functions[index];
    return cpu_cuFuncLoad(*found);
}

CUresult cpu_cuModuleGetFunctionCount(unsigned *count, CUmodule handle) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_REQUIRE(count);
    *count = named->source->program.kernels.count;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleEnumerateFunctions(CUfunction *functions, unsigned capacity, CUmodule handle) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    return functions_enumerate(&named->source->program, named->functions, functions, capacity);
}

CUresult cpu_cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    return loaded_image_find_variable(named->source, named->variable_addresses, name, false, address, size);
}
