"""Where Cupric differs from NVIDIA's bindings, by reason. A pattern that matches nothing is an error."""

from fnmatch import fnmatchcase

# "module.name aspect", with the aspects of inventory.py
NAMES = {
    "NVIDIA's holds its callbacks' data in these, which are public by accident": [
        "driver.cudaBindingsDriverGlobal missing",
        "runtime.cudaBindingsRuntimeGlobal missing",
    ],
    "NVIDIA's leaves out values that its header has": [
        "driver.CUatomicOperationCapability values",
        "driver.CUstreamAtomicReductionDataType values",
        "runtime.cudaAtomicOperationCapability values",
    ],
    "NVIDIA's is -1, which its own unsigned parameter refuses": ["driver.CUDA_EGL_INFINITE_TIMEOUT value"],
    "NVIDIA's cannot be made or cannot be printed": [
        "driver.CUeglFrame* repr",
        "driver.CUstreamMemOp*Params_st repr",
        "nvrtc.nvrtcBundledHeadersInfo repr",
    ],
    "NVIDIA's shows the pointer dstActBytes as a 32-bit number": ["driver.CUmemDecompressParams* repr"],
    "NVIDIA's shows this function pointer as a number": ["*.VdpGetProcAddress repr"],
    "Ours shows the name as bytes, which is what the member gives": ["runtime.cudaDeviceProp repr"],
    "NVIDIA's indents a list of structs": ["runtime.cudaEglFrame* repr"],
    "Ours takes the class by position only": ["*.sizeof arguments"],
}

# "module.function case aspect", with the cases and aspects of cases.py
CALLS = {
    "NVIDIA's loses what C writes to a list of structs, such as the SM counts that a split discovers": [
        "* left in list *"
    ],
    "NVIDIA's does not know these selectors": [
        "driver.cuPointer*Attribute* CU_POINTER_ATTRIBUTE_MAPPING_* *",
        "driver.cuPointer*Attribute* CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID *",
        "driver.cuPointer*Attribute* CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE *",
        "driver.cuMemRangeGetAttribute* *_LOCATION_TYPE *",
        "driver.cuMemRangeGetAttribute* *_LOCATION_ID *",
        "runtime.cudaMemRangeGetAttribute* *LocationType *",
        "runtime.cudaMemRangeGetAttribute* *LocationId *",
        "driver.cuCoredump* CU_COREDUMP_GENERATION_FLAGS *",
        "driver.cuMemPool?etAttribute *_TYPE *",
        "driver.cuMemPool?etAttribute *_EXPORT_HANDLE_TYPES *",
        "driver.cuMemPool?etAttribute *_LOCATION_ID *",
        "driver.cuMemPool?etAttribute *_MAX_POOL_SIZE *",
        "driver.cuMemPool?etAttribute *_HW_DECOMPRESS_ENABLED *",
        "runtime.cudaMemPool?etAttribute *Type *",
        "runtime.cudaMemPool?etAttribute *ExportHandleTypes *",
        "runtime.cudaMemPool?etAttribute *LocationId *",
        "runtime.cudaMemPool?etAttribute *MaxPoolSize *",
        "runtime.cudaMemPool?etAttribute *HwDecompressEnabled *",
    ],
    "NVIDIA's gives 0 for any device": ["driver.cuPointerGetAttribute* *_DEVICE_ORDINAL returned"],
    "NVIDIA's takes one item for these arrays, and ours a list as well": [
        f"{function} {case} *"
        for function in ("*.cu*Graphics*apResources", "driver.cuMemBatchDecompressAsync")
        for case in ("position", "keyword", "failure", "empty")
    ]
    + ["driver.cuMemBatchDecompressAsync address *"],
    "NVIDIA's takes one float, and C reads three more from its stack": ["driver.cuTexRefSetBorderColor *"],
    "NVIDIA's reads the eight bytes as a string": ["driver.cuDeviceGetLuid * returned"],
    "NVIDIA's passes the address at which the function pointer is stored": [
        "*.cu*VDPAUGetDevice * arrived",
        "driver.cuVDPAUCtxCreate * arrived",
        "runtime.cudaVDPAUSetVDPAUDevice * arrived",
    ],
    "NVIDIA's cannot make its own result": ["nvrtc.nvrtcGetBundledHeadersInfo *"],
    "NVIDIA's gives 0 where every other failure gives None": [
        "runtime.getLocalRuntimeVersion failure returned"
    ],
}

# The driver's functions, by the version that is asked of cuGetProcAddress
VERSIONS = {"NVIDIA's asks at 12.8 for what its header dates 12.9": ["driver.cuLogs*"]}

# "key kind", with the kinds of record_options.py
OPTIONS = {"NVIDIA's passes an address that is not the buffer's": ["CU_JIT_GLOBAL_SYMBOL_ADDRESSES buffer"]}


def check(found, reasons):
    """`found` has (ours, theirs) for each difference."""
    patterns = [pattern for listed in reasons.values() for pattern in listed]
    unexplained = [key for key in found if not any(fnmatchcase(key, pattern) for pattern in patterns)]
    lines = [f"{key}\n    ours:   {found[key][0]}\n    theirs: {found[key][1]}" for key in unexplained]
    lines += [f"no longer differs: {p}" for p in patterns if not any(fnmatchcase(key, p) for key in found)]
    assert not lines, "\n".join(lines)
