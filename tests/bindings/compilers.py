"""nvJitLink, nvFatbin and NVVM, each with a handle whose output is ready."""

from cuda.bindings import nvfatbin, nvjitlink, nvvm

PTX = b".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry nothing() { ret; }\n\0"
IR = b"""
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
define i32 @seven() { ret i32 7 }
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"""


def linked():
    handle = nvjitlink.create(1, ["-arch=sm_90"])
    nvjitlink.add_data(handle, nvjitlink.InputType.PTX, PTX, len(PTX), "nothing.ptx")
    nvjitlink.complete(handle)
    return handle


def packed():
    handle = nvfatbin.create(options=["-compress=false"], options_count=1)
    nvfatbin.add_ptx(handle, PTX, len(PTX), "90", "nothing", "")
    return handle


def compiled():
    handle = nvvm.create_program()
    nvvm.add_module_to_program(handle, IR, len(IR), "seven.ll")
    nvvm.verify_program(handle, 0, [])
    nvvm.compile_program(handle, 1, [b"-arch=compute_90"])
    return handle


# How to make the handle, ask for the size of its output, get that, and destroy it; and what the output holds.
TOOLS = {
    "nvjitlink": (
        linked,
        nvjitlink.get_linked_cubin_size,
        nvjitlink.get_linked_cubin,
        nvjitlink.destroy,
        b"\x7fELF",
    ),
    "nvfatbin": (packed, nvfatbin.size, nvfatbin.get, nvfatbin.destroy, b"nothing"),
    "nvvm": (
        compiled,
        nvvm.get_compiled_result_size,
        nvvm.get_compiled_result,
        nvvm.destroy_program,
        b"seven(",
    ),
}
