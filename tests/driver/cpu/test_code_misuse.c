/* Stale and invented handles of code, and null outputs, which a GPU's driver may crash on. */
// DEVICE: cpu
#include "../helpers.h"

#define STALE(call) CHECK_RESULT(call_##call, CUDA_ERROR_INVALID_HANDLE)
#define NOWHERE(call) CHECK_RESULT(call_##call, CUDA_ERROR_INVALID_VALUE)

static char text[] = PTX_HEADER ".global .u32 v; .visible .entry k(.param .u32 p) {}";
static const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, NULL, NULL, 0};

static union {
    int number;
    unsigned count;
    size_t size;
    void *pointer;
    const char *name;
    CUdeviceptr address;
    CUmodule module;
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CUfunctionLoadingState state;
} out;

static void refuse_as_module_or_library(void *handle) {
    STALE(cuModuleUnload(handle));
    STALE(cuModuleGetFunction(&out.function, handle, "k"));
    STALE(cuModuleGetFunctionCount(&out.count, handle));
    STALE(cuModuleEnumerateFunctions(&out.function, 1, handle));
    STALE(cuModuleGetGlobal(&out.address, NULL, handle, "v"));
    STALE(cuLibraryUnload(handle));
    STALE(cuLibraryGetKernel(&out.kernel, handle, "k"));
    STALE(cuLibraryGetKernelCount(&out.count, handle));
    STALE(cuLibraryEnumerateKernels(&out.kernel, 1, handle));
    STALE(cuLibraryGetModule(&out.module, handle));
    STALE(cuLibraryGetGlobal(&out.address, NULL, handle, "v"));
    STALE(cuLibraryGetManaged(&out.address, NULL, handle, "v"));
    STALE(cuLinkAddData(handle, CU_JIT_INPUT_PTX, text, sizeof text, NULL, 0, NULL, NULL));
    STALE(cuLinkComplete(handle, &out.pointer, NULL));
    STALE(cuLinkDestroy(handle));
}

static void refuse_as_function_or_kernel(void *handle) {
    STALE(cuFuncGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, handle));
    STALE(cuFuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0));
    STALE(cuFuncGetModule(&out.module, handle));
    STALE(cuFuncGetName(&out.name, handle));
    STALE(cuFuncGetParamInfo(handle, 0, &out.size, NULL));
    STALE(cuFuncIsLoaded(&out.state, handle));
    STALE(cuKernelGetFunction(&out.function, handle));
    STALE(cuKernelGetLibrary(&out.library, handle));
    STALE(cuKernelGetName(&out.name, handle));
    STALE(cuKernelGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, handle, 0));
    STALE(cuOccupancyMaxActiveBlocksPerMultiprocessor(&out.number, handle, 32, 0));
    STALE(cuOccupancyMaxActiveClusters(&out.number, handle, &config));
    STALE(cuLaunchKernelEx(&config, handle, ARGUMENTS(&out), NULL));
}

static void refuse_null_arguments(CUlibrary library, CUmodule module, CUkernel kernel, CUfunction function) {
    NOWHERE(cuModuleLoadData(NULL, text));
    NOWHERE(cuModuleLoad(&out.module, NULL));
    NOWHERE(cuModuleLoadDataEx(&out.module, text, 1, NULL, NULL));
    NOWHERE(cuModuleGetFunction(NULL, module, "k"));
    NOWHERE(cuModuleGetFunction(&out.function, module, NULL));
    NOWHERE(cuModuleEnumerateFunctions(NULL, 1, module));
    NOWHERE(cuModuleGetGlobal(NULL, NULL, module, "v"));
    NOWHERE(cuLibraryLoadData(NULL, text, NULL, NULL, 0, NULL, NULL, 0));
    NOWHERE(cuLibraryLoadData(&out.library, text, NULL, NULL, 0, NULL, NULL, 1));
    NOWHERE(cuLibraryGetKernel(&out.kernel, library, NULL));
    NOWHERE(cuLibraryGetModule(NULL, library));
    NOWHERE(cuKernelGetFunction(NULL, kernel));
    NOWHERE(cuKernelGetParamInfo(kernel, 0, NULL, NULL));
    NOWHERE(cuFuncGetAttribute(NULL, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    NOWHERE(cuOccupancyMaxPotentialBlockSize(NULL, NULL, function, NULL, 0, 0));
    NOWHERE(cuOccupancyMaxPotentialClusterSize(&out.number, function, NULL));
    NOWHERE(cuLinkCreate(0, NULL, NULL, NULL));
}

int main(void) {
    CUcontext context = start_device(), other;
    CUlibrary library;
    CUmodule of_library, module = load(text);
    CUkernel kernel;
    CUlinkState linker;
    CHECK_OK(call_cuLibraryLoadData(&library, text, NULL, NULL, 0, NULL, NULL, 0));
    CHECK_OK(call_cuLibraryGetModule(&of_library, library));
    CHECK_OK(call_cuLibraryGetKernel(&kernel, library, "k"));
    CHECK_OK(call_cuLinkCreate(0, NULL, NULL, &linker));
    CHECK_OK(call_cuCtxCreate(&other, NULL, 0, 0));
    CUmodule orphan = load(text);
    void *handles[] = {library,
                       of_library,
                       function_in(of_library, "k"),
                       kernel,
                       module,
                       function_in(module, "k"),
                       orphan,
                       function_in(orphan, "k"),
                       linker,
                       context,
                       &out,
                       (void *)8};
    CHECK_OK(call_cuCtxDestroy(other));
    refuse_null_arguments(library, module, kernel, function_in(module, "k"));
    refuse_as_module_or_library(kernel);
    refuse_as_function_or_kernel(module);

    CHECK_OK(call_cuLibraryUnload(library));
    CHECK_OK(call_cuModuleUnload(module));
    CHECK_OK(call_cuLinkDestroy(linker));
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        refuse_as_module_or_library(handles[i]);
        refuse_as_function_or_kernel(handles[i]);
    }
    return 0;
}
