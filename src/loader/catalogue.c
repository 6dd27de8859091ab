#include "loader/catalogue.h"

#include "base/util.h"

#include <string.h>

#define INSTALL(wheel) "Run `pip install '" wheel "==13.*'`, or set CUDA_HOME to a CUDA toolkit."

static const search_target targets[] = {
    {"cuda", "NVIDIA's driver", "CUPRIC_DRIVER_LIBRARY", DRIVER_REMEDY, {{"libcuda.so.1", NULL}}},
    {"nvrtc",
     "NVRTC",
     "CUPRIC_NVRTC_LIBRARY",
     INSTALL("nvidia-cuda-nvrtc"),
     {{"libnvrtc.so.13", "nvidia/cu13/lib"}, {"libnvrtc.so.12", "nvidia/cuda_nvrtc/lib"}}},
    {"cudart",
     "the CUDA runtime",
     "CUPRIC_RUNTIME_LIBRARY",
     INSTALL("nvidia-cuda-runtime"),
     {{"libcudart.so.13", "nvidia/cu13/lib"}}},
    {"nvJitLink",
     "nvJitLink",
     "CUPRIC_NVJITLINK_LIBRARY",
     INSTALL("nvidia-nvjitlink"),
     {{"libnvJitLink.so.13", "nvidia/cu13/lib"}}},
    {"nvfatbin",
     "nvFatbin",
     "CUPRIC_NVFATBIN_LIBRARY",
     INSTALL("nvidia-nvfatbin"),
     {{"libnvfatbin.so.13", "nvidia/cu13/lib"}}},
    {"nvvm", "NVVM", "CUPRIC_NVVM_LIBRARY", INSTALL("nvidia-nvvm"), {{"libnvvm.so.4", "nvidia/cu13/lib"}}},
};

const search_target *catalogue_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}
