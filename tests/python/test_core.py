"""cuda.core."""

import ctypes
import dataclasses
import gc
import io
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import driver
from cuda.core import (
    Buffer,
    Device,
    Kernel,
    LaunchConfig,
    ObjectCode,
    Program,
    ProgramOptions,
    Stream,
    StreamOptions,
    launch,
)
from cuda.core._utils.cuda_utils import CUDAError, NVRTCError
from support import download, ok, output_of, python

ONE = LaunchConfig(grid=1, block=1)


def kernel_of(parameters, body, target="cubin", prelude="", **options):
    source = f'{prelude}\nextern "C" __global__ void k({parameters}) {{ {body} }}'
    return Program(source, "c++", ProgramOptions(**options)).compile(target).get_kernel("k")


def test_device(device):
    assert Device() is Device(0) is Device(device) is Device.get_all_devices()[0] is device
    assert (int(device), device.device_id, repr(device)) == (0, 0, f"<Device 0 ({device.name})>")
    major, minor = (ok(driver.cuDeviceGetAttribute(attribute, 0)) for attribute in (75, 76))
    assert device.arch == f"{major}{minor}"
    for wrong, error in [(999, ValueError), (2**40, ValueError), (-1, ValueError), ("0", TypeError)]:
        with pytest.raises(error, match="device"):
            Device(wrong)


@pytest.mark.parametrize("cls", [Buffer, Kernel, ObjectCode, Stream])
def test_objects_that_come_from_others(cls):
    with pytest.raises(RuntimeError, match=f"^{cls.__name__} objects cannot be instantiated directly"):
        cls()


def test_stream_options(device, stream):
    assert ok(driver.cuStreamGetFlags(stream.handle)) == 1
    assert stream.__cuda_stream__() == (0, int(stream.handle))
    urgent = device.create_stream(options=StreamOptions(nonblocking=False, priority=-1))
    assert (ok(driver.cuStreamGetFlags(urgent.handle)), ok(driver.cuStreamGetPriority(urgent.handle))) == (
        0,
        -1,
    )
    with pytest.raises(ValueError, match="priority 5 is outside"):
        device.create_stream(options=StreamOptions(priority=5))
    with pytest.raises(TypeError, match="must be a StreamOptions"):
        device.create_stream(options=3)


def test_default_stream_cannot_be_closed(device):
    device.default_stream.close()
    assert not device.default_stream.is_closed
    assert int(device.default_stream.handle) == driver.CU_STREAM_LEGACY


def test_fill_and_copy(device, stream):
    first, second = (device.allocate(8, stream=stream) for _ in range(2))
    for value, expected in [(7, b"\7" * 8), (b"ab", b"ab" * 4), (np.float32(1), struct.pack("2f", 1, 1))]:
        first.fill(value, stream=stream)
        second.copy_from(first, stream=stream)
        assert download(second, stream) == download(first.copy_to(stream=stream), stream) == expected
    assert first.copy_to(second, stream=stream) is second
    assert (first.size, first.device_id) == (8, 0)
    for call, error, message in [
        (lambda: first.fill(256, stream=stream), OverflowError, "greater than"),
        (lambda: first.fill(b"12345678", stream=stream), ValueError, "1, 2 or 4 bytes"),
        (lambda: first.fill(0), TypeError, "keyword-only argument 'stream'"),
        (lambda: first.fill(0, stream=None), TypeError, "stream must be a Stream, not NoneType"),
        (
            lambda: first.copy_from(device.allocate(4, stream=stream), stream=stream),
            ValueError,
            "4 bytes to one of 8",
        ),
        (lambda: device.allocate(-1, stream=stream), ValueError, "size must not be negative"),
        (lambda: device.allocate(1 << 46, stream=stream), CUDAError, "CUDA_ERROR_OUT_OF_MEMORY"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_closing(device):
    stream, program = device.create_stream(), Program("", "c++")
    with device.allocate(4, stream=stream) as buffer:
        stream.close()
        assert not buffer.is_closed
    for thing in (buffer, stream, program):
        thing.close()
        thing.close()
        assert thing.is_closed
    assert (buffer.handle, buffer.size, int(stream.handle)) == (0, 0, 0)
    kernel = kernel_of("int *", "")
    for call in (
        stream.sync,
        lambda: buffer.fill(0, stream=device.default_stream),
        lambda: program.compile("ptx"),
        lambda: launch(device.default_stream, ONE, kernel, buffer),
        lambda: launch(stream, ONE, kernel, 0),
    ):
        with pytest.raises(RuntimeError, match="has been closed"):
            call()


def test_compile_error_carries_the_log(device):
    with pytest.raises(
        NVRTCError, match=r'(?s)NVRTC_ERROR_COMPILATION.*mine\.cu\(1\).*"missing" is undefined.*größe'
    ):
        Program("__global__ void k() { missing(); } // größe", "c++", ProgramOptions(name="mine.cu")).compile(
            "cubin"
        )


def test_object_code(device):
    logs = io.StringIO()
    program = Program("template <class T> __global__ void k(T, T) { int unused; }", "c++")
    code = program.compile("cubin", name_expressions=["k<int>"], logs=logs)
    assert (code.code[:4], code.code_type, code.name) == (b"\x7fELF", "cubin", "default_program")
    assert code.symbol_mapping == {"k<int>": b"_Z1kIiEvT_S0_"}
    assert "unused" in logs.getvalue()
    kernel = code.get_kernel("k<int>")
    assert kernel.handle == code.get_kernel(b"_Z1kIiEvT_S0_").handle
    assert kernel.handle == ok(driver.cuLibraryGetKernel(code.handle, b"_Z1kIiEvT_S0_"))
    assert kernel.num_arguments == 2
    assert b".entry _Z1kIfEvT_S0_" in program.compile("ptx", ("k<float>",)).code
    for call, error, message in [
        (lambda: code.get_kernel("k"), CUDAError, 'no kernel "k"'),
        (lambda: program.compile("exe"), ValueError, "Unsupported target_type 'exe'"),
        (lambda: program.compile("ptx", "k<int>"), TypeError, "not one string"),
        (lambda: Program("", "fortran"), ValueError, "Unsupported code_type 'fortran'"),
        (lambda: Program("a\0b", "c++"), ValueError, "code holds a NUL"),
        (lambda: Program("", "c++", ["-G"]), TypeError, "must be a ProgramOptions"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_options_reach_the_compiler(device, stream, tmp_path):
    folder = tmp_path / "my headers"
    folder.mkdir()
    (folder / "extra.h").write_text("#define C 300")
    out = device.allocate(4, stream=stream)
    for macros in ([("A", "20"), "B"], (("A", "10 + 10"), "B=1")):
        kernel = kernel_of(
            "int *out", "*out = A + B + C;", define_macro=macros, include_path=folder, pre_include="extra.h"
        )
        launch(stream, ONE, kernel, out)
        assert download(out, stream) == struct.pack("i", 321)
    assert kernel_of("int *out", "*out = A;", define_macro=("A", "1")).num_arguments == 1


def test_nvrtc_knows_every_option(tmp_path):
    (tmp_path / "empty.h").touch()
    samples = {
        "name": "n",
        "arch": "sm_90",
        "std": "c++17",
        "ptxas_options": ["-O1"],
        "max_register_count": 32,
    }
    samples |= {
        "include_path": "/",
        "pre_include": tmp_path / "empty.h",
        "define_macro": "A",
        "undefine_macro": "A",
    }
    for option in dataclasses.fields(ProgramOptions):
        value = samples.get(option.name, 177 if option.name.startswith("diag_") else True)
        options = ProgramOptions(**{"arch": "sm_90", option.name: value})
        assert Program("__global__ void k() {}", "c++", options).compile("cubin").code, option.name


def test_launch_config():
    config = LaunchConfig(np.int64(2), block=(3, 4), shmem_size=5)
    assert (config.grid, config.block, config.shmem_size) == ((2, 1, 1), (3, 4, 1), 5)
    config.grid = (1, 2, 3)
    assert repr(config) == "LaunchConfig(grid=(1, 2, 3), block=(3, 4, 1), shmem_size=5)"
    for wrong in (0, -1, 2**32, 1.5, (), (1, 0), (1, 1, 1, 1), [1], None):
        with pytest.raises(ValueError, match=r"LaunchConfig\.block must be"):
            LaunchConfig(grid=1, block=wrong)


@pytest.mark.parametrize("target", ["cubin", "ptx"])
def test_shape_and_shared_memory(device, stream, target):
    body = """extern __shared__ int seen[];
        int i = threadIdx.y * 4 + threadIdx.x;
        seen[i] = i + 100 * blockIdx.z;
        __syncthreads();
        out[8 * blockIdx.z + i] = seen[7 - i];"""
    kernel = kernel_of("int *out", body, target)
    gc.collect()  # the kernel alone keeps its code
    out = device.allocate(64, stream=stream)
    launch(stream, LaunchConfig(grid=(1, 1, 2), block=(4, 2), shmem_size=32), kernel, out)
    assert struct.unpack("16i", download(out, stream)) == (*range(7, -1, -1), *range(107, 99, -1))


class Pair(ctypes.Structure):
    _fields_ = (("a", ctypes.c_int), ("b", ctypes.c_int))


@pytest.mark.parametrize(
    ("c_type", "value", "expected"),
    [
        ("long long", -(2**40), struct.pack("q", -(2**40))),
        ("size_t", 2**64 - 1, b"\xff" * 8),
        ("int", -2, struct.pack("i", -2)),
        ("unsigned", 2**32 - 1, b"\xff" * 4),
        ("short", np.int64(-3), struct.pack("h", -3)),
        ("bool", True, b"\1"),
        ("double", 1.25, struct.pack("d", 1.25)),
        ("double2", 1 + 2j, struct.pack("2d", 1, 2)),
        ("float", np.float32(1.5), struct.pack("f", 1.5)),
        ("float", ctypes.c_float(2.5), struct.pack("f", 2.5)),
        ("int2", Pair(3, 4), struct.pack("2i", 3, 4)),
        ("void *", driver.CUdeviceptr(99), struct.pack("Q", 99)),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_argument_kinds(device, stream, c_type, value, expected):
    out = device.allocate(len(expected), stream=stream)
    launch(stream, ONE, kernel_of(f"{c_type} *out, {c_type} value", "*out = value;"), out, value)
    assert download(out, stream) == expected


def test_many_arguments(device, stream):
    names = [f"a{i}" for i in range(100)]
    kernel = kernel_of(
        ", ".join(["int *out", *(f"int {name}" for name in names)]), f"*out = {' + '.join(names)};"
    )
    out = device.allocate(4, stream=stream)
    launch(stream, ONE, kernel, out, *map(np.int32, range(100)))
    assert download(out, stream) == struct.pack("i", 4950)


def test_wrong_arguments(stream):
    kernel = kernel_of("float, int", "")
    for arguments, error, message in [
        ((), ValueError, "kernel k takes 2 arguments, not 0"),
        ((1, 2, 3), ValueError, "kernel k takes 2 arguments, not 3"),
        ((1.0, 2), ValueError, "argument 1 of kernel k has 8 bytes, but its parameter has 4"),
        ((np.float32(1), np.int8(2)), ValueError, "argument 2 of kernel k has 1 bytes"),
        ((np.float32(1), 2**32), OverflowError, r"'kernel_args'\[1\] is out of range"),
        ((np.float32(1), np.zeros(1, np.int32)), TypeError, r"'kernel_args'\[1\] must be a Buffer"),
        ((None, 1), TypeError, "not NoneType"),
    ]:
        with pytest.raises(error, match=message):
            launch(stream, ONE, kernel, *arguments)
    with pytest.raises(TypeError, match="config must be a LaunchConfig"):
        launch(stream, kernel, ONE)


def test_threads_share_a_program(device):
    program = Program("template <int N> __global__ void k(int *out) { *out = N; }", "c++")

    def work(number):
        device.set_current()
        stream = device.create_stream()
        out = device.allocate(4, stream=stream)
        launch(stream, ONE, program.compile("cubin", [f"k<{number}>"]).get_kernel(f"k<{number}>"), out)
        return struct.unpack("i", download(out, stream))[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == list(range(16))


def test_fault_is_reported_and_objects_outlive_it_to_exit():
    code = """
        from cupric.core import *
        device = Device()
        device.set_current()
        stream = device.create_stream()
        buffer = device.allocate(4, stream=stream)
        source = 'extern "C" __global__ void k(int *p) { *p = 1; }'
        kernel = Program(source, "c++").compile("cubin").get_kernel("k")
        launch(stream, LaunchConfig(grid=1, block=1), kernel, 8)
        try:
            stream.sync()
        except Exception as error:
            print(error)
    """
    assert output_of(python(code)).startswith("CUDA_ERROR_ILLEGAL_ADDRESS: ")
