# cython: language_level=3
"""Calls each of the seven libraries as compiled clients do."""

from cuda.bindings cimport cycufile, cydriver, cynvfatbin, cynvjitlink, cynvrtc, cynvvm, cyruntime
from libc.stdint cimport uintptr_t
from libc.string cimport memset


cdef int check(int status) except -1 nogil:
    if status:
        with gil:
            raise RuntimeError(f"status {status}")
    return 0


def start():
    """Gives the device's architecture."""
    cdef cydriver.CUcontext context
    cdef int major, minor
    with nogil:
        check(cydriver.cuInit(0))
        check(cydriver.cuDevicePrimaryCtxRetain(&context, 0))
        check(cydriver.cuCtxSetCurrent(context))
        check(cydriver.cuDeviceGetAttribute(
            &major, cydriver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0))
        check(cyruntime.cudaDeviceGetAttribute(&minor, cyruntime.cudaDevAttrComputeCapabilityMinor, 0))
    return f"{major}{minor}"


def create_program(const char *source):
    cdef cynvrtc.nvrtcProgram program
    with nogil:
        check(cynvrtc.nvrtcCreateProgram(&program, source, "caller.cu", 0, NULL, NULL))
    return <uintptr_t>program


def compile_to_ptx(source, const char *option):
    cdef cynvrtc.nvrtcProgram program = <cynvrtc.nvrtcProgram><uintptr_t>create_program(source)
    cdef size_t size
    check(cynvrtc.nvrtcCompileProgram(program, 1, &option))
    check(cynvrtc.nvrtcGetPTXSize(program, &size))
    ptx = bytearray(size)
    check(cynvrtc.nvrtcGetPTX(program, ptx))
    check(cynvrtc.nvrtcDestroyProgram(&program))
    return ptx


def link(ptx, const char *option):
    cdef cynvjitlink.nvJitLinkHandle linker
    cdef size_t size
    check(cynvjitlink.nvJitLinkCreate(&linker, 1, &option))
    check(cynvjitlink.nvJitLinkAddData(linker, cynvjitlink.NVJITLINK_INPUT_PTX, <char *>ptx, len(ptx), "ptx"))
    check(cynvjitlink.nvJitLinkComplete(linker))
    check(cynvjitlink.nvJitLinkGetLinkedCubinSize(linker, &size))
    cubin = bytearray(size)
    check(cynvjitlink.nvJitLinkGetLinkedCubin(linker, <char *>cubin))
    check(cynvjitlink.nvJitLinkDestroy(&linker))
    return cubin


def pack(cubin, const char *architecture):
    cdef cynvfatbin.nvFatbinHandle packer
    cdef size_t size
    check(cynvfatbin.nvFatbinCreate(&packer, NULL, 0))
    check(cynvfatbin.nvFatbinAddCubin(packer, <char *>cubin, len(cubin), architecture, "cubin"))
    check(cynvfatbin.nvFatbinSize(packer, &size))
    fatbin = bytearray(size)
    check(cynvfatbin.nvFatbinGet(packer, <char *>fatbin))
    check(cynvfatbin.nvFatbinDestroy(&packer))
    return fatbin


def read_and_launch(int fd, unsigned size, image, const char *name):
    """Reads a file to the device, gives each byte a thread of the kernel, and gives the bytes back."""
    cdef void *data
    check(cyruntime.cudaMalloc(&data, size))

    cdef cycufile.CUfileDescr_t description
    cdef cycufile.CUfileHandle_t file
    memset(&description, 0, sizeof(description))
    description.type = cycufile.CU_FILE_HANDLE_TYPE_OPAQUE_FD
    description.handle.fd = fd
    check(cycufile.cuFileHandleRegister(&file, &description).err)
    check(cycufile.cuFileRead(file, data, size, 0, 0) != size)
    cycufile.cuFileHandleDeregister(file)

    cdef cydriver.CUmodule module
    cdef cydriver.CUfunction kernel
    cdef void *argument = &data
    check(cydriver.cuModuleLoadData(&module, <char *>image))
    check(cydriver.cuModuleGetFunction(&kernel, module, name))
    check(cydriver.cuLaunchKernel(kernel, size, 1, 1, 1, 1, 1, 0, NULL, &argument, NULL))
    result = bytearray(size)
    check(cyruntime.cudaMemcpy(<char *>result, data, size, cyruntime.cudaMemcpyKind.cudaMemcpyDeviceToHost))
    return bytes(result)


def nvvm_version():
    cdef int major, minor
    check(cynvvm.nvvmVersion(&major, &minor))
    return major, minor


def extent():
    return cyruntime.make_cudaExtent(3, 5, 7)


def call_without_gil(library):
    """One call of each kind of result, for when its library is missing."""
    cdef int number, which = ["driver", "runtime", "nvrtc", "nvvm", "text", "struct", "count", "void"].index(library)
    with nogil:
        if which == 0:
            cydriver.cuInit(0)
        elif which == 1:
            cyruntime.cudaGetDeviceCount(&number)
        elif which == 2:
            cynvrtc.nvrtcVersion(&number, &number)
        elif which == 3:
            cynvvm.nvvmVersion(&number, &number)
        elif which == 4:
            cynvrtc.nvrtcGetErrorString(cynvrtc.NVRTC_SUCCESS)
        elif which == 5:
            cycufile.cuFileDriverOpen()
        elif which == 6:
            cycufile.cuFileUseCount()
        else:
            cycufile.cuFileHandleDeregister(NULL)
