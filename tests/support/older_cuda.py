"""Stand-ins for CUDA 12's driver and runtime, with their own signatures. Each prints what it is given."""

import json
import os
from pathlib import Path

import cupric
import description

from tests.support import build_library, output_of, python

CPU_DEVICE = Path(cupric.__file__).resolve().parent / "lib/libcupric_cpu.so.0"

_DRIVER = r"""
    #include <dlfcn.h>
    #include <stdio.h>
    #include <string.h>
    typedef int lookup(const char *, void **, int, unsigned long, int *);
    typedef unsigned long word;
    static int ask(const char *name, void **f, int version, unsigned long flags, int *found) {
        void *real = dlopen(REAL, RTLD_NOW);
        lookup *find = dlsym(real, ON_GPU ? "cuGetProcAddress_v2" : "cupric_cpu_get_proc_address");
        return find(name, f, version, flags, found);
    }
    #define SAY(...) (printf(__VA_ARGS__), puts(""), fflush(stdout), 0)

    static int get_version(int *version) { return *version = VERSION, 0; }
    static int create_plain(void **context, unsigned flags, int device) {
        int (*create)(void **, void *, unsigned, int);
        ask("cuCtxCreate", (void **)&create, 12050, 0, 0);
        return create(context, 0, flags, device);
    }
    static int create_with_affinity(void **context, int *affinity, int count, unsigned flags, int device) {
        SAY("affinity %d of %d", affinity[1], count);
        return create_plain(context, flags, device);
    }
    static int copy_batch(word *to, word *from, word *sizes, word count, int *attributes, word *starts,
                          word attribute_count, word *failed, word stream) {
        *failed = -1;
        return SAY("batch %lu %lu %lu %lu %d %lu %lu %lu", *to, *from, *sizes, count, *attributes, *starts,
                   attribute_count, stream);
    }
    static int copy_3d_batch(word count, int *copies, word *failed, word flags, word stream) {
        *failed = -1;
        return SAY("3D batch %lu %d %lu %lu", count, *copies, flags, stream);
    }
    static int describe_allocation(int *properties) { return properties[2] = 1, properties[3] = 5, 0; }
    static int bind_memory(word multicast, word offset, word memory, word start, word size, word flags) {
        return SAY("memory %lu %lu %lu %lu %lu %lu", multicast, offset, memory, start, size, flags);
    }
    static int bind_address(word multicast, word offset, word address, word size, word flags) {
        return SAY("address %lu %lu %d %lu %lu", multicast, offset, address > 4096, size, flags);
    }

    int cuGetProcAddress_v2(const char *name, void **f, int version, unsigned long flags, int *found) {
        #define IS(text) !strcmp(name, text)
        void *own = IS("cuDriverGetVersion") ? get_version : 0;
        if (version > VERSION)
            return *f = 0, 1;
        if (!ON_GPU) {
            if (IS("cuEventElapsedTime")) version = 12080;
            if (IS("cuCtxCreate") && version < 12050)
                own = version < 11040 ? (void *)create_plain : create_with_affinity;
            if (IS("cuMemcpyBatchAsync") && version >= 12080) own = copy_batch;
            if (IS("cuMemcpy3DBatchAsync") && version >= 12080) own = copy_3d_batch;
            if (IS("cuMemGetAllocationPropertiesFromHandle")) own = describe_allocation;
            if (IS("cuMulticastBindMem")) own = bind_memory;
            if (IS("cuMulticastBindAddr")) own = bind_address;
        }
        return own ? (*f = own, 0) : ask(name, f, version, flags, found);
    }
"""


def older_driver(folder, version, may_use_gpu=False):
    """The variables for a driver that refuses later versions. The work is the CPU device's, or the GPU's."""
    on_gpu = may_use_gpu and os.environ["CUPRIC_DEVICE"] == "gpu"
    flags = (
        f"-DVERSION={version}",
        f"-DON_GPU={on_gpu:d}",
        f'-DREAL="{"libcuda.so.1" if on_gpu else CPU_DEVICE}"',
    )
    library = build_library(folder / f"libdriver_{version}.so", _DRIVER, *flags, "-ldl")
    return {"CUPRIC_DEVICE": "gpu", "CUPRIC_DRIVER_LIBRARY": library}


# The members of cudaDeviceProp that CUDA 13 took out, by the one before each.
_REMOVED = {
    "maxGridSize": "clockRate",
    "texturePitchAlignment": "deviceOverlap",
    "multiProcessorCount": "kernelExecTimeoutEnabled",
    "canMapHostMemory": "computeMode",
    "maxTexture1DMipmap": "maxTexture1DLinear",
    "unifiedAddressing": "memoryClockRate",
    "hostNativeAtomicSupported": "singleToDoublePrecisionPerfRatio",
    "cooperativeLaunch": "cooperativeMultiDeviceLaunch",
}


def _common_properties():
    library = description.read(description.API_FOLDER / "runtime.api")
    members = next(item for item in library.types if item.name == "cudaDeviceProp").members
    return members[: [member.name for member in members].index("deviceNumaConfig")]


def properties_declaration():
    lines = [
        "#include <stddef.h>",
        "typedef struct { char bytes[16]; } cudaUUID_t;",
        "typedef int cudaError_t;",
    ]
    lines.append("struct cudaDeviceProp {")
    for member in _common_properties():
        lines += [f"{member.as_c()};", f"int {_REMOVED[member.name]};" if member.name in _REMOVED else ""]
    return "\n".join([*lines, "int reserved[63]; };"])


def check_properties(folder, declaration, *flags):
    """Every member of cudaDeviceProp goes to CUDA 12's runtime and back under its own name."""
    names = [member.name for member in _common_properties()]
    fills = "".join(f"memset(&p->{name}, {i + 1}, sizeof p->{name});" for i, name in enumerate(names))
    wrong = [f"memcmp(&p->{name}, &filled.{name}, sizeof p->{name})" for name in names]
    wrong += [f"p->{name}" for name in _REMOVED.values()]
    source = f"""{declaration}
        #include <string.h>
        cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *p, int device) {{
            if (device) return 101;
            memset(p, 255, sizeof *p);
            {fills}
            return 0;
        }}
        cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *p) {{
            struct cudaDeviceProp filled;
            cudaGetDeviceProperties_v2(&filled, 0);
            return *device = 7 + ({" || ".join(wrong)}), 0;
        }}"""
    code = """
        import json, sys
        from cupric.bindings import driver, runtime
        def byte_values(value):
            if isinstance(value, list):
                return sorted({each for item in value for each in byte_values(item)})
            if isinstance(value, int):
                value = value.to_bytes(8, "little").rstrip(b"\\0")
            return sorted(set(getattr(value, "bytes", value)))
        driver.cuInit(0)
        found = runtime.cudaGetDeviceProperties(0)[1]
        numa = driver.cuDeviceGetAttribute(driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, 0)[1]
        print(json.dumps([
            [byte_values(getattr(found, name)) for name in sys.argv[1:]],
            [found.hostNumaId == numa, found.mpsEnabled, any(found.reserved)],
            runtime.cudaChooseDevice(found),
            runtime.cudaGetDeviceProperties(1),
        ]))
    """
    library = build_library(folder / "libcudart_renamed.so", source, *flags)
    report = output_of([*python(code), *names], CUPRIC_RUNTIME_LIBRARY=library, **older_driver(folder, 12040))
    assert json.loads(report) == [[[i + 1] for i in range(len(names))], [True, 0, False], [0, 7], [101, None]]
