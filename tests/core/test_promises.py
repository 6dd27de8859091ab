"""What Cupric's cuda.core promises beyond NVIDIA's. What they share is in compatible/."""

import copy
import ctypes
import dataclasses
import pickle
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import driver, nvfatbin
from cuda.core import (
    DeviceMemoryResource,
    LaunchConfig,
    Linker,
    LinkerOptions,
    ObjectCode,
    PinnedMemoryResource,
    Program,
    ProgramOptions,
    Stream,
    launch,
)
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.utils import StridedMemoryView

from tests.core.helpers import ONE, adder, compiled, fetch, kernel_of, zeros
from tests.support import CUPRIC, ROOT, build_object_and_archive, output_of, python

START = """
        import cupric.core as core
        device = core.Device()
        device.set_current()
        stream = device.create_stream()
        source = 'extern "C" __global__ void k(int *p) { *p = 1; }'
        kernel = core.Program(source, "c++").compile("cubin").get_kernel("k")
        one = core.LaunchConfig(grid=1, block=1)
        buffer = device.allocate(4, stream=stream)
"""


def test_first_example_of_the_manual(tmp_path):
    example = (ROOT / "docs/reference/core.md").read_text().split("```python")[1].split("```")[0]
    assert output_of([*CUPRIC, "run", *python(example)], cwd=tmp_path) == "[0 2 4 6]"


def test_import_is_lean():
    code = """
        import sys
        before = set(sys.modules)
        from cupric.core import Device, Program, launch
        print(*sorted(set(sys.modules) - before))
    """
    assert set(output_of(python(code)).split()) <= {
        "cupric",
        "cupric._finder",
        "cupric._native",
        "cupric.core",
    }


def test_experimental_is_the_same_classes():
    import cuda.core
    from cuda.core import experimental
    from cuda.core.experimental.utils import StridedMemoryView as Same

    assert all(getattr(experimental, name) is getattr(cuda.core, name) for name in cuda.core.__all__)
    assert (experimental.GraphBuilder, Same) == (cuda.core.graph.GraphBuilder, StridedMemoryView)


def test_what_is_missing_says_so(device):
    for call in (
        lambda: device.create_event({"ipc_enabled": True}),
        lambda: DeviceMemoryResource(0, {"ipc_enabled": True}),
        lambda: Program("", "c++").compile("ptx", cache={}),
    ):
        with pytest.raises(NotImplementedError, match="Cupric has no"):
            call()


# Compiling


def test_compiling_and_linking_need_no_driver():
    code = """
        from cupric.core import *
        source = 'extern "C" __global__ void k() {}'
        ptx = Program(source, "c++", {"arch": "sm_80"}).compile("ptx")
        ir = Program(source, "c++", {"arch": "sm_80"}).compile("ltoir")
        linked = Linker(ir, options={"arch": "sm_80", "link_time_optimization": True}).link("cubin")
        assembled = Program(ptx.code, "ptx", {"arch": "sm_80"}).compile("cubin")
        try:
            Device()
        except Exception:
            print(linked, assembled.code[:4])
    """
    expected = r"<ObjectCode name='<default linker>' code_type='cubin'> b'\x7fELF'"
    assert output_of(python(code), CUPRIC_DEVICE="gpu", CUDA_VISIBLE_DEVICES="") == expected


def test_cudas_headers_are_found_after_the_programs_own(device, stream, tmp_path):
    prelude = "#include <cuda_fp16.h>\n#include <cuda/std/limits>"
    kernel = kernel_of(
        "int *out", "*out = sizeof(__half) + cuda::std::numeric_limits<short>::max();", prelude=prelude
    )
    out = zeros(device, stream)
    launch(stream, ONE, kernel, out)
    assert fetch(out, stream) == [32769]
    folder = tmp_path / "my headers"
    folder.mkdir()
    (folder / "cuda_fp16.h").write_text("#error größe")
    with pytest.raises(CUDAError, match="größe"):
        compiled(prelude, include_path=folder)


def test_nvrtc_knows_every_option(tmp_path):
    (tmp_path / "empty.h").touch()
    samples = {
        "std": "c++17",
        "ptxas_options": ["-O1"],
        "max_register_count": 32,
        "include_path": "/",
        "split_compile": 1,
    }
    samples |= {
        "pre_include": tmp_path / "empty.h",
        "define_macro": "A",
        "undefine_macro": "A",
        "pch_dir": tmp_path,
    }
    samples |= {"optimization_info": "inline", "frandom_seed": "1", "ofast_compile": "min"}
    samples |= {name: tmp_path / name for name in ("time", "fdevice_time_trace", "create_pch")}
    samples |= dict.fromkeys(("diag_error", "diag_suppress", "diag_warn"), 177)
    left_out = {"use_bundled_headers", "numba_debug", "use_pch"}  # two are newer; one has its own test
    for option in dataclasses.fields(ProgramOptions):
        if "nvrtc" in option.metadata and option.name not in left_out:
            chosen = {"arch": "sm_100", "pch_dir": tmp_path, option.name: samples.get(option.name, True)}
            code = Program("__global__ void k() {}", "c++", chosen).compile(
                "ltoir" if "opt" in option.name else "ptx"
            )
            assert len(code.code) > 1, option.name


def test_heap_grows_for_a_precompiled_header(tmp_path):
    code = """
        from cupric.bindings import nvrtc
        from cupric.core import Program
        assert nvrtc.nvrtcSetPCHHeapSize(4096) == (0,)
        program = Program("#include <cuda_fp16.h>", "c++", {"arch": "sm_90", "create_pch": "made"})
        program.compile("ptx")
        print(program.pch_status, nvrtc.nvrtcGetPCHHeapSize()[1] > 4096)
    """
    assert (output_of(python(code), cwd=tmp_path), (tmp_path / "made").exists()) == ("created True", True)


def test_nvjitlink_knows_every_option():
    code = Program('extern "C" __global__ void k() {}', "c++", {"arch": "sm_90"}).compile("ltoir")
    samples = {
        "max_register_count": 32,
        "optimization_level": 3,
        "kernels_used": "k",
        "variables_used": ["v"],
    }
    samples |= {"ptxas_options": "-O1", "split_compile": 1, "split_compile_extended": 1}
    for option in (each for each in dataclasses.fields(LinkerOptions) if each.metadata):
        chosen = {
            "arch": "sm_90",
            "link_time_optimization": True,
            option.name: samples.get(option.name, True),
        }
        assert Linker(code, options=chosen).link("ptx" if option.name == "ptx" else "cubin").code, option.name


def test_linker_passes_on_name_expressions_and_links_again(device):
    source = "int __device__ twice(int); template <int N> __global__ void k(int *out) { *out = twice(N); }"
    linker = Linker(
        compiled(source, "ptx", ["k<4>"], relocatable_device_code=True),
        compiled("int __device__ twice(int x) { return 2 * x; }", "ptx", relocatable_device_code=True),
    )
    with pytest.raises(ValueError, match="PTX only with link-time optimisation"):
        linker.link("ptx")
    assert linker.link("cubin").code == linker.link("cubin").code
    assert linker.link("cubin").get_kernel("k<4>").num_arguments == 1


def test_object_file_and_archive_are_linked(device, stream, tmp_path):
    source = 'extern "C" __device__ int twice(int); extern "C" __global__ void k(int *p) { *p = twice(4); }'
    caller = compiled(source, relocatable_device_code=True)
    callee = compiled(
        'extern "C" __device__ int twice(int x) { return 2 * x; }', relocatable_device_code=True
    )
    packer = nvfatbin.create([], 0)
    nvfatbin.add_cubin(packer, callee.code, len(callee.code), device.arch, "callee")
    fatbin = bytearray(nvfatbin.size(packer))
    nvfatbin.get(packer, fatbin)
    nvfatbin.destroy(packer)
    build_object_and_archive(tmp_path, fatbin)
    for code in (
        ObjectCode.from_fatbin(fatbin),
        ObjectCode.from_object(tmp_path / "a.o"),
        ObjectCode.from_library(tmp_path / "a.a"),
        ObjectCode.from_library((tmp_path / "a.a").read_bytes()),
    ):
        out = zeros(device, stream)
        launch(stream, ONE, Linker(caller, code).link("cubin").get_kernel("k"), out)
        assert fetch(out, stream) == [8], code


def test_bad_code_is_named(device, tmp_path):
    cubin = compiled('extern "C" __global__ void k() {}').code
    cut, absent = ObjectCode.from_cubin(cubin[:700], name="cut"), ObjectCode.from_cubin(tmp_path / "absent")
    for call, error, message in [
        (lambda: cut.get_kernel("k"), ValueError, 'cubin "cut" is damaged'),
        (lambda: Linker(cut), ValueError, 'cubin "cut" is damaged'),
        (lambda: absent.get_kernel("k"), FileNotFoundError, "absent: No such file"),
        (lambda: Linker(absent), FileNotFoundError, "absent: No such file"),
        (lambda: ObjectCode.from_cubin(b"").get_kernel("k"), CUDAError, "CUDA_ERROR_"),
        (lambda: ObjectCode.from_cubin(3), TypeError, "not int"),
        (lambda: Linker(cut, options={"arch": "sm_9"}), ValueError, '"sm_9" is not an architecture'),
        (lambda: compiled("", arch="compute_90"), ValueError, "needs a real architecture"),
        (lambda: Program("a\0b", "c++"), ValueError, "code holds a NUL"),
        (lambda: Program("", "c++").compile("ptx", "k<int>"), TypeError, "not one string"),
        (lambda: type(adder()).from_handle(8), ValueError, "not the handle of a kernel"),
        (lambda: Stream.from_handle(8), ValueError, "not the handle of a stream"),
    ]:
        with pytest.raises(error, match=message):
            call()


FIRST_PICKLE = (
    b"c__builtin__\ngetattr\n(ccupric.core\nObjectCode\nV_restore\ntR"
    b"(I1\nVptx\nV/some/file\nVits name\n(dVk<1>\nV_Z1k\nstR."
)


def test_pickle_of_the_first_release_opens():
    code = pickle.loads(FIRST_PICKLE)
    assert (code.code_type, code.code, code.name, code.symbol_mapping) == (
        "ptx",
        "/some/file",
        "its name",
        {"k<1>": "_Z1k"},
    )
    assert code.__reduce__() == (ObjectCode._restore, (1, "ptx", "/some/file", "its name", {"k<1>": "_Z1k"}))
    with pytest.raises(ValueError, match="pickled in format 2"):
        pickle.loads(FIRST_PICKLE.replace(b"I1", b"I2"))


def test_threads_share_a_program(device):
    program = Program("template <int N> __global__ void k(int *out) { *out = N; }", "c++")

    def work(number):
        stream = device.create_stream()  # with no current context
        out = device.allocate(4, stream=stream)
        launch(stream, ONE, program.compile("cubin", [f"k<{number}>"]).get_kernel(f"k<{number}>"), out)
        return fetch(out, stream)[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == list(range(16))


def test_compile_benchmark():
    report = output_of(
        [*CUPRIC, "run", sys.executable, ROOT / "bench/compile.py", "--programs=2", "--threads=2"]
    )
    assert report.startswith("cupric: 2 programs take ")


def test_shared_memory_function_in_both_spellings(device):
    asked = []
    function = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(lambda size: asked.append(size) or 400 * size)
    address = ctypes.cast(function, ctypes.c_void_p).value
    answers = {
        kernel_of("", "").occupancy.max_potential_block_size(wrapped, 0)
        for wrapped in (driver.CUoccupancyB2DSize(_ptr=address), driver.CUoccupancyB2DSize(address))
    }
    assert len(answers) == 1
    assert 32 in asked
    assert 400 * answers.pop().max_block_size <= 48 * 1024


# Launching


class Triple(ctypes.Structure):
    _fields_ = (("a", ctypes.c_double), ("b", ctypes.c_double), ("c", ctypes.c_double))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2**64 - 1, b"\xff" * 8),
        (-2, b"\xfe" + b"\xff" * 15),
        (True, struct.pack("i", 1)),
        (Triple(1, 2, 3), struct.pack("3d", 1, 2, 3)),
        (np.array([(1, 2)], "i4,f4")[0], struct.pack("if", 1, 2)),
        (ctypes.c_void_p(99), struct.pack("Q", 99)),
        (driver.CUdeviceptr(99), struct.pack("Q", 99)),
        (driver.CUuuid(bytes=b"0123456789abcdef"), b"0123456789abcdef"),
    ],
    ids=lambda value: f"{len(value)} bytes" if isinstance(value, bytes) else type(value).__name__,
)
def test_further_argument_kinds(device, stream, value, expected):
    kernel = kernel_of(
        "T *out, T value", "*out = value;", prelude=f"struct T {{ char c[{len(expected)}]; }};"
    )
    out = device.allocate(len(expected), stream=stream)
    launch(stream, ONE, kernel, out, value)
    assert bytes(fetch(out, stream, np.uint8)) == expected


def test_kernels_can_use_a_pinned_pool_at_once(stream):
    buffer = PinnedMemoryResource({"max_size": 1 << 25}).allocate(4, stream=stream)
    buffer.fill(0, stream=stream)
    launch(stream, ONE, adder(), buffer, 3)
    stream.sync()
    assert np.from_dlpack(buffer).tolist() == [3, 0, 0, 0]


def test_wrong_arguments_are_named(device, stream):
    kernel, real, closed = kernel_of("float, int", ""), np.float32(1), zeros(device, stream)
    closed.close()
    for arguments, error, message in [
        ((), ValueError, "kernel k takes 2 arguments, not 0"),
        ((1, 2, 3), ValueError, "kernel k takes 2 arguments, not 3"),
        ((ctypes.c_double(1), 2), ValueError, "argument 1 of kernel k has 8 bytes, but its parameter has 4"),
        ((real, np.int8(2)), ValueError, "argument 2 of kernel k has 1 byte, but its parameter has 4"),
        ((real, zeros(device, stream)), ValueError, "argument 2 of kernel k has 8 bytes"),
        ((real, 2**32), OverflowError, "argument 2 of kernel k is 4294967296, which does not fit"),
        ((real, -(2**31) - 1), OverflowError, "argument 2 of kernel k is -2147483649, which does not fit"),
        ((real, ctypes.c_int64(2**32)), OverflowError, "argument 2 of kernel k is .*, which does not fit"),
        ((real, np.uint64(2**64 - 1)), OverflowError, "argument 2 of kernel k is .*, which does not fit"),
        ((real, 2**64), OverflowError, "argument 2 of kernel k is .*, which does not fit 64 bits"),
        ((real, np.zeros(1, np.int32)), TypeError, "argument 2 of kernel k must be a Buffer"),
        ((real, closed), RuntimeError, "argument 2 of kernel k is a Buffer that has been closed"),
    ]:
        with pytest.raises(error, match=message):
            launch(stream, ONE, kernel, *arguments)
    with pytest.raises(TypeError, match="config must be a LaunchConfig"):
        launch(stream, kernel, ONE)
    with pytest.raises(ValueError, match="too many blocks"):
        launch(stream, LaunchConfig(2**31, 2, 1), kernel, real, 1)
    assert copy.copy(config := LaunchConfig(np.int64(2), 2, 3, 4, True)) == config


def test_fault_is_reported_and_objects_outlive_it_to_exit():
    code = """
        core.launch(stream, one, kernel, 8)
        try:
            stream.sync()
        except Exception as error:
            print(error)
    """
    assert output_of(python(START + code)).startswith("CUDA_ERROR_ILLEGAL_ADDRESS: ")


def test_kernel_with_many_parameters(device, stream):
    names = [f"p{i}" for i in range(40)]
    kernel = kernel_of(
        ", ".join(["int *out", *(f"int {name}" for name in names)]), f"*out = {' + '.join(names)};"
    )
    out = zeros(device, stream)
    launch(stream, ONE, kernel, out, *range(40))
    assert fetch(out, stream) == [780]


def test_callback_takes_any_integer_for_an_address(device, stream):
    seen, builder = [], device.create_graph_builder().begin_building()
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(seen.append)
    for address in (16, np.uint64(32), driver.CUdeviceptr(48)):
        builder.callback(function, user_data=address)
    builder.end_building().complete().launch(stream)
    stream.sync()
    assert seen == [16, 32, 48]


def test_resource_is_initialised_exactly_once(device, stream):
    pool = DeviceMemoryResource.__new__(DeviceMemoryResource)
    with pytest.raises(RuntimeError, match="call its __init__"):
        pool.allocate(4, stream=stream)
    pool.__init__(0)
    with pytest.raises(RuntimeError, match="initialised only once"):
        pool.__init__(0)
    assert pool.allocate(4, stream=stream).size == 4
