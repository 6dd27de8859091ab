#include "file/stream/assemble.h"

#include "loader/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cupric_status link_with(nvJitLinkHandle linker, const char *ptx, void **cubin) {
    size_t size;
    TRY(call_nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, ptx, strlen(ptx) + 1, "cupric.ptx"));
    TRY(call_nvJitLinkComplete(linker));
    TRY(call_nvJitLinkGetLinkedCubinSize(linker, &size));
    if (!(*cubin = malloc(size)))
        return FAIL_NO_MEMORY();
    cupric_status status = call_nvJitLinkGetLinkedCubin(linker, *cubin);
    if (status != CUPRIC_OK)
        free(*cubin);
    return status;
}

cupric_status assemble_ptx(const char *ptx, CUdevice device, void **cubin) {
    int major, minor;
    TRY(call_cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    TRY(call_cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    char arch[40];
    snprintf(arch, sizeof arch, "-arch=sm_%d%d", major, minor);
    const char *options[] = {arch, "-lineinfo"};
    nvJitLinkHandle linker = NULL;
    cupric_status status = call_nvJitLinkCreate(&linker, 2, options);
    if (status == CUPRIC_OK)
        status = link_with(linker, ptx, cubin);
    saved_error saved = error_save();
    if (linker)
        call_nvJitLinkDestroy(&linker);
    error_restore(saved);
    return status;
}
