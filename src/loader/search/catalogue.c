#include "loader/search/catalogue.h"

#include "base/util.h"

#include <string.h>

/* clang-format off */
#define ROW(kind_, name_, ...) .kind = (kind_), .name = (name_), .files = {__VA_ARGS__}
#define LIBRARY(name, version) ROW(ITEM_LIBRARY, name, "lib" name ".so." #version)
#define LIBRARIES(name, new, old) ROW(ITEM_LIBRARY, name, "lib" name ".so." #new, "lib" name ".so." #old)
#define DRIVER(name, file) ROW(ITEM_LIBRARY, name, file), .shipping = SHIPS_WITH_DRIVER
#define HEADER(name, file) ROW(ITEM_HEADER, name, file)
#define BINARY(name) ROW(ITEM_BINARY, name, name)
#define STATIC(name) ROW(ITEM_STATIC, name, "lib" name ".a")
#define BITCODE(name, file) ROW(ITEM_BITCODE, name, file)

#define WHEELS(...) .wheels = {__VA_ARGS__}
#define NEEDS(...) .needs = {__VA_ARGS__}
#define IN_TOOLKIT .shipping = SHIPS_WITH_TOOLKIT
/* CUDA 13's wheels share one folder. CUDA 12's have one each. */
#define CU13_OR(old, folder) WHEELS("nvidia/cu13/" folder, "nvidia/" old "/" folder)
#define TOOLKIT(old, folder) IN_TOOLKIT, CU13_OR(old, folder)

/* For a library that the bindings call. */
#define BOUND(title_, word, wheel, older_wheel) \
    .title = (title_), .variable = "CUPRIC_" word "_LIBRARY", \
    .package = wheel "==13.*", .older_package = older_wheel "-cu12"

static const catalogue_item items[] = {
    {DRIVER("cuda", "libcuda.so.1"),
        .title = "NVIDIA's driver", .variable = "CUPRIC_DRIVER_LIBRARY", .remedy = DRIVER_REMEDY},
    {DRIVER("nvcudla", "libnvcudla.so")},
    {DRIVER("nvml", "libnvidia-ml.so.1")},

    {LIBRARIES("cudart", 13, 12), TOOLKIT("cuda_runtime", "lib"),
        BOUND("the CUDA runtime", "RUNTIME", "nvidia-cuda-runtime", "nvidia-cuda-runtime")},
    {LIBRARIES("nvfatbin", 13, 12), TOOLKIT("nvfatbin", "lib"),
        BOUND("nvFatbin", "NVFATBIN", "nvidia-nvfatbin", "nvidia-nvfatbin")},
    {LIBRARIES("nvJitLink", 13, 12), TOOLKIT("nvjitlink", "lib"),
        BOUND("nvJitLink", "NVJITLINK", "nvidia-nvjitlink", "nvidia-nvjitlink")},
    {LIBRARIES("nvrtc", 13, 12), TOOLKIT("cuda_nvrtc", "lib"), .has_nvrtc_builtins = true,
        BOUND("NVRTC", "NVRTC", "nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc")},
    {ROW(ITEM_LIBRARY, "nvvm", "libnvvm.so.4", "libnvvm.so"), IN_TOOLKIT, .folders = {"nvvm/lib64"},
        WHEELS("nvidia/cu13/lib", "nvidia/cuda_nvcc/nvvm/lib64"),
        BOUND("NVVM", "NVVM", "nvidia-nvvm", "nvidia-cuda-nvcc")},
    {LIBRARIES("cublas", 13, 12), TOOLKIT("cublas", "lib"), NEEDS("cublasLt")},
    {LIBRARIES("cublasLt", 13, 12), TOOLKIT("cublas", "lib")},
    {LIBRARIES("cufft", 12, 11), TOOLKIT("cufft", "lib")},
    {LIBRARIES("cufftw", 12, 11), TOOLKIT("cufft", "lib"), NEEDS("cufft")},
    {LIBRARIES("curand", 11, 10), TOOLKIT("curand", "lib")},
    {LIBRARIES("cusolver", 12, 11), TOOLKIT("cusolver", "lib"),
        NEEDS("nvJitLink", "cusparse", "cublasLt", "cublas")},
    {LIBRARIES("cusolverMg", 12, 11), TOOLKIT("cusolver", "lib"), NEEDS("nvJitLink", "cublasLt", "cublas")},
    {LIBRARY("cusparse", 12), TOOLKIT("cusparse", "lib"), NEEDS("nvJitLink")},
    {LIBRARIES("nppc", 13, 12), TOOLKIT("npp", "lib")},
    {LIBRARIES("nppial", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppicc", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppidei", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppif", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppig", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppim", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppist", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppisu", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nppitc", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("npps", 13, 12), TOOLKIT("npp", "lib"), NEEDS("nppc")},
    {LIBRARIES("nvblas", 13, 12), TOOLKIT("cublas", "lib"), NEEDS("cublas", "cublasLt")},
    {LIBRARIES("nvjpeg", 13, 12), TOOLKIT("nvjpeg", "lib")},
    {LIBRARIES("cupti", 13, 12), TOOLKIT("cuda_cupti", "lib"), .folders = {"extras/CUPTI/lib64", "lib"}},
    {LIBRARY("cudla", 1), IN_TOOLKIT, WHEELS("nvidia/cu13/lib")},
    {LIBRARY("cufile", 0), TOOLKIT("cufile", "lib")},

    {LIBRARY("cublasmp", 0), WHEELS("nvidia/cublasmp/cu13/lib", "nvidia/cublasmp/cu12/lib"),
        NEEDS("cublas", "cublasLt")},
    {LIBRARY("cudensitymat", 0), WHEELS("cuquantum/lib"),
        NEEDS("cutensornet", "cutensor", "cusolver", "cublasLt", "cublas", "curand", "cusparse", "nvJitLink")},
    {LIBRARY("cudnn", 9), WHEELS("nvidia/cudnn/lib"), NEEDS("cublasLt"), .optional_need = "nvrtc",
        .prefix_variable = "CUDNN_PATH"},
    {LIBRARIES("cudss", 1, 0), CU13_OR("cu12", "lib"), NEEDS("cublas", "cublasLt"), .optional_need = "nvrtc"},
    {LIBRARIES("cufftMp", 12, 11), WHEELS("nvidia/cufftmp/cu13/lib", "nvidia/cufftmp/cu12/lib"),
        NEEDS("nvshmem_host"), .prefers_own_symbols = true},
    {LIBRARY("cupauliprop", 0), WHEELS("cuquantum/lib")},
    {LIBRARY("cusolverMp", 0), CU13_OR("cu12", "lib"), NEEDS("cublas", "cudart", "cusolver", "nccl")},
    {LIBRARY("cusparseLt", 0), CU13_OR("cusparselt", "lib")},
    {LIBRARY("custabilizer", 0), WHEELS("cuquantum/lib")},
    {LIBRARY("custatevec", 1), WHEELS("cuquantum/lib"), NEEDS("cublas", "cublasLt")},
    {LIBRARY("cutensor", 2), WHEELS("cutensor/lib"), NEEDS("cublasLt")},
    {LIBRARY("cutensorMg", 2), WHEELS("cutensor/lib"), NEEDS("cutensor", "cublasLt")},
    {LIBRARY("cutensorMp", 2), WHEELS("cutensor/lib"), NEEDS("cutensor", "cublasLt", "cudart", "nccl")},
    {LIBRARY("cutensornet", 2), WHEELS("cuquantum/lib"), NEEDS("cutensor", "cublas", "cusolver")},
    {LIBRARY("mathdx", 0), CU13_OR("cu12", "lib"), NEEDS("nvrtc")},
    {LIBRARY("nccl", 2), WHEELS("nvidia/nccl/lib"), .prefix_variable = "NCCL_HOME",
        .folders = {"lib64", "lib", "build/lib"}},
    {LIBRARY("nvpl_fftw", 0), WHEELS("nvpl/lib")},
    {LIBRARY("nvshmem_host", 3), WHEELS("nvidia/nvshmem/lib")},

    {HEADER("cccl", "cuda/std/version"), IN_TOOLKIT, WHEELS("nvidia/cu13/include/cccl", "nvidia/cuda_cccl/include"),
        .folders = {TOOLKIT_TARGET "/include/cccl", "include/cccl", TOOLKIT_TARGET "/include", "include"}},
    {HEADER("cublas", "cublas.h"), TOOLKIT("cublas", "include")},
    {HEADER("cudart", "cuda_runtime.h"), TOOLKIT("cuda_runtime", "include")},
    {HEADER("cufft", "cufft.h"), TOOLKIT("cufft", "include")},
    {HEADER("curand", "curand.h"), TOOLKIT("curand", "include")},
    {HEADER("cusolver", "cusolverDn.h"), TOOLKIT("cusolver", "include")},
    {HEADER("cusparse", "cusparse.h"), TOOLKIT("cusparse", "include")},
    {HEADER("npp", "npp.h"), TOOLKIT("npp", "include")},
    {HEADER("profiler", "cuda_profiler_api.h"), TOOLKIT("cuda_profiler_api", "include")},
    {HEADER("nvcc", "fatbinary_section.h"), TOOLKIT("cuda_nvcc", "include")},
    {HEADER("nvfatbin", "nvFatbin.h"), TOOLKIT("nvfatbin", "include")},
    {HEADER("nvjitlink", "nvJitLink.h"), TOOLKIT("nvjitlink", "include")},
    {HEADER("nvjpeg", "nvjpeg.h"), TOOLKIT("nvjpeg", "include")},
    {HEADER("nvrtc", "nvrtc.h"), TOOLKIT("cuda_nvrtc", "include")},
    {HEADER("nvvm", "nvvm.h"), TOOLKIT("cuda_nvcc/nvvm", "include"),
        .folders = {TOOLKIT_TARGET "/nvvm/include", "nvvm/include"}},
    {HEADER("cufile", "cufile.h"), TOOLKIT("cufile", "include")},
    {HEADER("cudla", "cudla.h"), IN_TOOLKIT, WHEELS("nvidia/cu13/include")},

    {HEADER("cudensitymat", "cudensitymat.h"), WHEELS("cuquantum/include")},
    {HEADER("cudnn", "cudnn.h"), WHEELS("nvidia/cudnn/include"), .prefix_variable = "CUDNN_PATH",
        .system = {"/usr/include/" MULTIARCH, "/usr/include", "/usr/local/include"}},
    {HEADER("cupauliprop", "cupauliprop.h"), WHEELS("cuquantum/include")},
    {HEADER("cusolverMp", "cusolverMp.h"), CU13_OR("cu12", "include")},
    {HEADER("cusparseLt", "cusparseLt.h"), CU13_OR("cusparselt", "include")},
    {HEADER("custabilizer", "custabilizer.h"), WHEELS("cuquantum/include")},
    {HEADER("custatevec", "custatevec.h"), WHEELS("cuquantum/include")},
    {HEADER("cute", "cute/tensor.hpp"), WHEELS("cutlass_library/source/include")},
    {HEADER("cutensor", "cutensor.h"), WHEELS("cutensor/include")},
    {HEADER("cutensornet", "cutensornet.h"), WHEELS("cuquantum/include")},
    {HEADER("cutlass", "cutlass/cutlass.h"), WHEELS("cutlass_library/source/include")},
    {HEADER("mathdx", "libmathdx.h"), CU13_OR("cu12", "include")},
    {HEADER("nccl", "nccl.h"), WHEELS("nvidia/nccl/include"), .prefix_variable = "NCCL_HOME",
        .folders = {"include", "build/include"}, .system = {"/usr/include", "/usr/local/include"}},
    {HEADER("nvshmem", "nvshmem.h"), WHEELS("nvidia/nvshmem/include"), .system = {"/usr/include/nvshmem_*"}},

    {BINARY("nvcc"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("ptxas"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("nvdisasm"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("cuobjdump"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("nvprune"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("fatbinary"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("bin2c"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("nvlink"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("cuda-gdb"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("cuda-gdbserver"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("compute-sanitizer"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("nvprof"), TOOLKIT("cuda_nvcc", "bin")},
    {BINARY("nsys"), WHEELS("nvidia/nsight_systems/bin")},
    {BINARY("nsight-sys"), WHEELS("nvidia/nsight_systems/bin")},
    {BINARY("ncu"), WHEELS("nvidia/nsight_compute/bin")},
    {BINARY("nsight-compute"), WHEELS("nvidia/nsight_compute/bin")},

    {STATIC("cudadevrt"), TOOLKIT("cuda_runtime", "lib")},
    {STATIC("cudart_static"), TOOLKIT("cuda_runtime", "lib")},
    {STATIC("cufft_static"), IN_TOOLKIT},

    {BITCODE("device", "libdevice.10.bc"), TOOLKIT("cuda_nvcc", "nvvm/libdevice"), .folders = {"nvvm/libdevice"}},
    {BITCODE("nccl_device", "libnccl_device.bc"), WHEELS("nvidia/nccl/lib")},
    {BITCODE("nvshmem_device", "libnvshmem_device.bc"), WHEELS("nvidia/nvshmem/lib")},
};
/* clang-format on */

const catalogue_item *cupric__catalogue_row(size_t index) {
    return index < COUNT_OF(items) ? &items[index] : NULL;
}

const char *const *catalogue_folders(const catalogue_item *item) {
    static const char *const usual[ITEM_KIND_COUNT][4] = {
        [ITEM_LIBRARY] = {"lib64", "lib"}, [ITEM_HEADER] = {TOOLKIT_TARGET "/include", "include"},
        [ITEM_BINARY] = {"bin"},           [ITEM_STATIC] = {"lib64", "lib", TOOLKIT_TARGET "/lib"},
        [ITEM_BITCODE] = {"lib"},
    };
    return item->folders[0] ? item->folders : usual[item->kind];
}

static void record_unknown(item_kind kind, const char *name) {
#define NOUN(id, noun) noun,
    static const char *const nouns[] = {CATALOGUE_KINDS(NOUN)};
#undef NOUN
    error_record(0, "no %s is called \"%s\"; the names are", nouns[kind], name);
    const char *separator = " ";
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        if (items[i].kind != kind)
            continue;
        error_record(0, "%s%s%s", cupric_error_message(), separator, items[i].name);
        separator = ", ";
    }
}

cupric_status catalogue_find(item_kind kind, const char *name, const catalogue_item **item) {
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        if (items[i].kind == kind && strcmp(items[i].name, name) == 0) {
            *item = &items[i];
            return CUPRIC_OK;
        }
    }
    record_unknown(kind, name);
    return CUPRIC_INVALID_ARGUMENT;
}
