"""A number given to launch becomes its parameter's type or is refused, wherever that type is known."""

import ctypes
import enum
import functools
import math
import os
import pickle
import random
import re
import struct
import sys

import numpy as np
import pytest
from cuda.bindings import driver, nvfatbin, nvjitlink
from cuda.core import Kernel, Linker, ObjectCode, Program, launch

from tests.core.helpers import ONE, compiled, fetch, nvvm_ir
from tests.support import build_object_and_archive, ok, output_of, python

HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"
SOURCE = 'extern "C" __global__ void k(double *out, float x, size_t n) { *out = x + (double)n; }'
TYPES = """
    #include <cuda_fp16.h>
    #include <cuda_bf16.h>
    template <class T> struct complex { T real, imaginary; };
    struct Scale { float value; };
    struct Count { int value; };
    enum Colour { RED, GREEN };
"""
# Each kernel takes its output and one of these.
COPIED = "float, double, __half, __nv_bfloat16, int, unsigned, long, size_t, bool, char, __int128, void *"
COPIED += ", complex<float>, complex<double>, float2, Scale, Colour"
USED = {
    "__half": "(float)x",
    "float2": "x.x",
    "Scale": "x.value",
    "Count": "x.value",
    "__int128": "(long)(x * x >> 64)",
    "__nv_bfloat16": "1",
}


class Colour(enum.IntEnum):
    GREEN = 1


@functools.cache
def library():
    source = TYPES + "template <class T> __global__ void copy(T *out, T x) { *out = x; }"
    for number, (name, value) in enumerate(USED.items()):
        source += f'extern "C" __global__ void use{number}(double *out, {name} x) {{ *out = {value}; }}'
    return compiled(source, names=[f"copy<{name}>" for name in COPIED.split(", ")], device_int128=True)


def copier(name):
    return library().get_kernel(f"copy<{name}>")


def user(name):
    return library().get_kernel(f"use{list(USED).index(name)}")


def output(stream, kernel, *values, size=8):
    out = stream.device.allocate(size, stream=stream)
    launch(stream, ONE, kernel, out, *values)
    return bytes(fetch(out, stream, np.uint8))


def result(stream, kernel, *values):
    return struct.unpack("d", output(stream, kernel, *values))[0]


def check_converts(stream, kernel):
    assert result(stream, kernel, 2, 1e6) == 1_000_002
    assert result(stream, kernel, 0.5, True) == 1.5
    with pytest.raises(
        TypeError, match=r"argument 3 of kernel \S+ is the float 2.5, but its parameter is an"
    ):
        result(stream, kernel, 1, 2.5)


# Where the types come from


def packed(*images, arch, options=()):
    handle = nvfatbin.create(list(options), len(options))
    for image in images:
        if image.code_type == "ptx":
            nvfatbin.add_ptx(handle, image.code, len(image.code), arch, "k", "")
        else:
            getattr(nvfatbin, f"add_{image.code_type}")(
                handle, image.code, len(image.code), arch, "k", *[""] * (image.code_type == "ltoir")
            )
    made = bytearray(nvfatbin.size(handle))
    nvfatbin.get(handle, made)
    nvfatbin.destroy(handle)
    return ObjectCode.from_fatbin(made)


def foreign_cubin(ptx, arch):
    """It carries its PTX, and nothing of Cupric's."""
    handle = nvjitlink.create(2, [f"-arch=sm_{arch}", "-lineinfo"])
    nvjitlink.add_data(handle, nvjitlink.InputType.PTX, ptx, len(ptx), "k")
    nvjitlink.complete(handle)
    made = bytearray(nvjitlink.get_linked_cubin_size(handle))
    nvjitlink.get_linked_cubin(handle, made)
    nvjitlink.destroy(handle)
    return bytes(made)


def from_nvvm(target):
    ir = nvvm_ir("""
        @llvm.used = appending global [1 x i8*] [i8* bitcast (void (double*, float, i64)* @k to i8*)],
            section "llvm.metadata"
        define void @k(double* %out, float %x, i64 %n) {
            %a = fpext float %x to double
            %b = uitofp i64 %n to double
            %c = fadd double %a, %b
            store double %c, double* %out
            ret void
        }""")
    return Program(ir.replace("void (i32*)*", "void (double*, float, i64)*"), "nvvm").compile(target)


def ways_to_a_cubin(arch):
    """None of them asks for line information."""
    options, lto = {"arch": f"sm_{arch}"}, {"arch": f"sm_{arch}", "link_time_optimization": True}
    ptx, cubin, ir = (
        Program(SOURCE, "c++", {**options, "relocatable_device_code": True}).compile(target)
        for target in ("ptx", "cubin", "ltoir")
    )
    other = Program("__device__ int f() { return 1; }", "c++", options).compile("ptx")
    yield Program(SOURCE, "c++", options).compile("cubin")
    yield Program(ptx.code, "ptx", options).compile("cubin")
    for each in (ptx, cubin, packed(ptx, arch=arch), packed(cubin, arch=arch)):
        yield Linker(each, options=options).link("cubin")
    for each in (ir, packed(ir, arch=arch)):
        yield Linker(other, each, options=lto).link("cubin")


def test_code_that_is_compiled_or_linked_here(device, stream):
    lto = {"link_time_optimization": True}
    for code in (
        *ways_to_a_cubin(device.arch),
        Program(SOURCE, "c++").compile("ptx"),
        from_nvvm("ptx"),
        Linker(from_nvvm("ltoir"), options=lto).link("cubin"),
        Linker(compiled(SOURCE, "ltoir"), options={**lto, "ptx": True}).link("ptx"),
    ):
        check_converts(stream, code.get_kernel("k"))
        check_converts(stream, pickle.loads(pickle.dumps(code)).get_kernel("k"))


def test_cubin_for_a_gpu_ends_with_its_types_and_has_no_ptx():
    code = """
        from tests.core import test_parameter_types as test
        for arch in "90", "100":
            for cubin in test.ways_to_a_cubin(arch):
                assert b".entry" not in cubin.code
                print(cubin.code.rpartition(b"\\ncupric parameter types 1\\n")[2].decode(), end="")
    """
    lines = output_of(
        python("import cupric; cupric.activate()\nif True:" + code),
        CUPRIC_DEVICE=None,
        PYTHONPATH=os.pathsep.join(sys.path),
    )
    assert lines.splitlines() == ["k ifi"] * 8 + ["k pfi"] * 8


def test_link_time_optimisation_gives_nvjitlinks_own_code(tmp_path):
    """Each link has its own process, as nvJitLink lets one link's options affect another."""
    source = f"""{TYPES}
        extern "C" __global__ void k(float f, double d, int i, size_t n, bool b, signed char c, short s,
                                     __half h, __nv_bfloat16 g, Scale t, float2 v, double *out) {{
            *out = f + d + i + n + b + c + s + (float)h + (float)g + t.value + v.x;
        }}"""
    (tmp_path / "ir").write_bytes(Program(source, "c++", {"arch": "sm_90"}).compile("ltoir").code)
    ours = """
        from cupric.core import Linker, ObjectCode
        options = {"arch": "sm_90", "link_time_optimization": True}
        print(Linker(ObjectCode.from_ltoir("ir"), options=options).link("cubin").code.hex())
    """
    plain = """
        from cupric.bindings import nvjitlink
        handle = nvjitlink.create(2, ["-arch=sm_90", "-lto"])
        nvjitlink.add_file(handle, nvjitlink.InputType.LTOIR, "ir")
        nvjitlink.complete(handle)
        nvjitlink.get_linked_cubin(handle, cubin := bytearray(nvjitlink.get_linked_cubin_size(handle)))
        nvjitlink.destroy(handle)
        print(cubin.hex())
    """
    ours, plain = (output_of(python(each), cwd=tmp_path, CUPRIC_DEVICE=None) for each in (ours, plain))
    assert ours == plain + b"\ncupric parameter types 1\nk ffiiiiiHGFsi\n".hex()


def test_object_file_and_archive(device, tmp_path):
    fatbin = packed(compiled(SOURCE, "ptx", relocatable_device_code=True), arch=device.arch).code
    build_object_and_archive(tmp_path, fatbin)
    for code in (ObjectCode.from_object(tmp_path / "a.o"), ObjectCode.from_library(tmp_path / "a.a")):
        assert re.search(rb"types 1\nk [ip]fi\n$", Linker(code).link("cubin").code)


def untyped_ptx(name):
    """It copies a parameter of 4 bytes and one of 8, and its text tells nothing of their types."""
    return f"""{HEADER}
        .visible .entry {name}(.param .u64 out, .param .b32 x, .param .b64 n) {{
            .reg .b32 %r; .reg .b64 %l, %a;
            ld.param.u64 %a, [out]; ld.param.b32 %r, [x]; ld.param.b64 %l, [n];
            st.b64 [%a], %l; st.b32 [%a+8], %r;
            ret;
        }}""".encode()


def test_types_at_the_end_of_a_cubin_are_enough(device, stream, tmp_path):
    ending = b"\ncupric parameter types 1\n" + compiled(SOURCE).code.rpartition(b"types 1\n")[2]
    cubin = foreign_cubin(untyped_ptx("k"), device.arch) + ending
    (tmp_path / "k.cubin").write_bytes(cubin)
    for code in (
        ObjectCode.from_cubin(cubin),
        ObjectCode.from_cubin(tmp_path / "k.cubin"),
        packed(ObjectCode.from_cubin(cubin), arch=device.arch),
    ):
        assert output(stream, code.get_kernel("k"), 2, 1e6, size=12) == struct.pack("Qf", 10**6, 2)


def test_images_from_elsewhere(device, stream, tmp_path):
    ptx = compiled(SOURCE, "ptx")
    for code in (
        ObjectCode.from_ptx(ptx.code),
        ObjectCode.from_cubin(foreign_cubin(ptx.code, device.arch)),
        packed(ptx, arch=device.arch, options=["-compress=false"]),
        packed(ptx, arch=device.arch, options=["-compress-all", "-compress-mode=speed"]),
    ):
        check_converts(stream, code.get_kernel("k"))
        (path := tmp_path / code.code_type).write_bytes(code.code)
        kernel = getattr(ObjectCode, f"from_{code.code_type}")(path).get_kernel("k")
        path.unlink()
        check_converts(stream, Kernel.from_handle(int(kernel.handle)))


def test_mangled_name_of_somebody_elses_kernel(stream):
    name = "_Z1kIfmEvPdT_T0_"
    loaded = ok(driver.cuLibraryLoadData(untyped_ptx(name) + b"\0", [], [], 0, [], [], 0))
    kernel = Kernel.from_handle(int(ok(driver.cuLibraryGetKernel(loaded, name.encode()))))
    assert output(stream, kernel, 2, 1e6, size=12) == struct.pack("Qf", 10**6, 2)
    ok(driver.cuLibraryUnload(loaded))


@pytest.mark.parametrize("name", ["k", "_Z1kPdff", "_Z1kPdf"])
def test_bits_of_no_known_type_take_a_number_as_it_is(stream, name):
    kernel = ObjectCode.from_ptx(untyped_ptx(name)).get_kernel(name)
    assert output(stream, kernel, 2, 1e6, size=12) == struct.pack("di", 1e6, 2)
    with pytest.raises(ValueError, match=r"has 8 bytes, but its parameter has 4; pass numpy.float32"):
        output(stream, kernel, 2.0, 1)


def test_bits_take_only_the_kind_that_the_kernel_reads(stream):
    ptx = compiled(SOURCE, "ptx").code
    for declared in (b".f32", b".u64"):
        ptx = ptx.replace(b"param " + declared, b"param .b" + declared[2:])
        ptx = ptx.replace(b"param" + declared, b"param.b" + declared[2:])
    kernel = ObjectCode.from_ptx(ptx).get_kernel("k")
    assert result(stream, kernel, 0.5, 7) == result(stream, kernel, np.uint32(0x3F000000), 7) == 7.5
    with pytest.raises(
        TypeError, match=r"argument 2 .* is the int 2, but its parameter looks like a float of 4"
    ):
        result(stream, kernel, 2, 7)
    with pytest.raises(TypeError, match=r"argument 3 .* looks like an integer of 8 bytes; pass a NumPy"):
        result(stream, kernel, 0.5, 1e6)


# What each type takes

CONVERSIONS = [
    ("float", 2, "f", 2),
    ("float", True, "f", 1),
    ("float", Colour.GREEN, "f", 1),
    ("float", 0.1, "f", 0.1),
    ("float", np.float64(0.1), "f", 0.1),
    ("float", -math.inf, "f", -math.inf),
    ("float", 2**100, "f", 2.0**100),
    ("double", -3, "d", -3),
    ("__half", 2, "e", 2),
    ("__half", np.float16(1.5), "e", 1.5),
    ("__half", np.uint16(0x3C00), "e", 1),
    ("__nv_bfloat16", -2, "H", 0xC000),
    ("__nv_bfloat16", math.nan, "H", 0x7FC0),
    ("__nv_bfloat16", ctypes.c_uint16(0x3F80), "H", 0x3F80),
    ("int", -(2.0**31), "i", -(2**31)),
    ("int", np.float64(4), "i", 4),
    ("int", np.int64(-4), "i", -4),
    ("unsigned", 2**32 - 1, "I", 2**32 - 1),
    ("size_t", 2.0**63, "Q", 2**63),
    ("size_t", -0.0, "Q", 0),
    ("bool", 1.0, "?", True),
    ("char", 200, "B", 200),
    ("__int128", -2.0, "qq", -2, -1),
    ("void *", 4096.0, "Q", 4096),
    ("void *", driver.CUdeviceptr(7), "Q", 7),
    ("complex<float>", 1 + 2j, "ff", 1, 2),
    ("complex<float>", np.complex128(1 + 2j), "ff", 1, 2),
    ("complex<float>", np.complex64(1 + 2j), "ff", 1, 2),
    ("complex<double>", 3, "dd", 3, 0),
    ("complex<double>", 0.5, "dd", 0.5, 0),
    ("float2", 1 + 2j, "ff", 1, 2),
    ("float2", 0, "ff", 0, 0),
    ("Scale", np.float32(2), "f", 2),
    ("Colour", Colour.GREEN, "i", 1),
    ("Colour", 1.0, "i", 1),
]

WRONG_KINDS = {
    "float": [1j, np.int32(2), np.uint32(2), ctypes.c_int(2), np.int64(2), np.True_],
    "double": [np.int64(2), ctypes.c_void_p(8), driver.CUdeviceptr(8), np.complex64(1)],
    "__half": [np.int16(2), np.int64(2)],
    "__nv_bfloat16": [np.float16(2)],
    "int": [2.5, math.nan, 1j, np.float32(2), ctypes.c_float(2)],
    "size_t": [ctypes.c_double(2), np.complex64(1)],
    "complex<float>": [np.int64(2), ctypes.c_double(2)],
    "float2": [2, 2.0],
    "Scale": [2],
}

TOO_LARGE = {
    "float": [1e39, 10**39],
    "double": [10**400],
    "__half": [65520, -1e5],
    "__nv_bfloat16": [3.4e38],
    "int": [2**31, -(2**31) - 1, 3e9, math.inf, np.int64(2**31)],
    "unsigned": [-1, 2**32, -1.0],
    "long": [2**63, -1e19],
    "size_t": [-1, 2.0**64],
    "bool": [2, -1],
    "complex<float>": [1e39j],
}


def test_conversions(stream):
    for name, value, layout, *parts in CONVERSIONS:
        expected = struct.pack(layout, *parts)
        assert output(stream, copier(name), value, size=len(expected)) == expected, (name, value)


@pytest.mark.parametrize(
    ("cases", "error", "problem"),
    [(WRONG_KINDS, TypeError, "but its parameter"), (TOO_LARGE, OverflowError, "does not fit its parameter")],
    ids=["kind", "size"],
)
def test_refusals(stream, cases, error, problem):
    for name, values in cases.items():
        for value in values:
            with pytest.raises(error, match=rf"argument 2 of kernel copy<{name}> is .*{problem}") as caught:
                output(stream, copier(name), value, size=16)
            assert isinstance(caught.value, ValueError)


def test_float_must_suit_either_sign_where_ptx_tells_none(stream):
    kernel = compiled(SOURCE).get_kernel("k")
    for value in (-1.0, 2.0**63):
        with pytest.raises(ValueError, match="may be signed or unsigned; pass an int"):
            result(stream, kernel, 0, value)
    assert result(stream, kernel, 0, 2**63) == 2.0**63


def test_buffer_is_no_float(device, stream):
    with pytest.raises(TypeError, match=r"is the .*Buffer .*, but its parameter is a float of 8 bytes"):
        output(stream, copier("double"), device.allocate(8, stream=stream))


def test_rounding_to_16_bits(stream):
    rng = random.Random(1)
    ties = [2.0**-25, 3 * 2.0**-25, 1 + 2.0**-11, 1 + 3 * 2.0**-11, 2 - 2.0**-12, 65519.99, 5e-324, -0.0]
    for value in [*ties, *(rng.uniform(-1, 1) * 2.0 ** rng.randint(-27, 15) for _ in range(100))]:
        assert output(stream, copier("__half"), value, size=2) == struct.pack("e", value), value
    for value, bits in [
        (1 + 2.0**-8, 0x3F80),
        (1 + 2.0**-8 + 2.0**-40, 0x3F81),  # by way of a float, this would be a tie
        (1 + 3 * 2.0**-8, 0x3F82),
        (2.0**-133, 1),
        (3.39e38, 0x7F7F),
        (-math.inf, 0xFF80),
    ]:
        assert output(stream, copier("__nv_bfloat16"), value, size=2) == struct.pack("H", bits), value


def test_structs_of_an_extern_c_kernel(stream):
    for name, value, expected in [
        ("__half", 1.5, 1.5),
        ("__half", np.float16(2), 2),
        ("Scale", 0.5, 0.5),
        ("Count", -3, -3),
        ("__int128", 2**33, 4),
        ("float2", np.complex64(3), 3),
    ]:
        assert result(stream, user(name), value) == expected, name
    for name, value in [("__half", 2), ("__nv_bfloat16", 2), ("Scale", 2), ("Count", 2.0), ("float2", 2.0)]:
        with pytest.raises(TypeError, match="pass a NumPy or ctypes value of its type"):
            result(stream, user(name), value)
    with pytest.raises(ValueError, match="looks like a float of 2 bytes"):
        result(stream, user("__half"), np.int64(2))


@pytest.mark.fuzz_seeds
def test_fuzz_seeds(programs, tmp_path_factory):
    ptx, folder = compiled(SOURCE, "ptx", arch="sm_90"), tmp_path_factory.mktemp("signatures", numbered=False)
    seeds = [
        ptx.code,
        untyped_ptx("k"),
        compiled(SOURCE, arch="sm_90").code,
        foreign_cubin(ptx.code, "90"),
        packed(ptx, arch="90", options=["-compress=false"]).code,
        b"_Z1cIfEN2EIIXaasr1RIT_EE1vgtstS1_Li1EEE4typeES1_S1_PS1_S4_",
        b"_Z2apIZ1fvEUlfE_JfiEEvT_DpT0_",
        *library().symbol_mapping.values(),
    ]
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)
    assert int(output_of([programs / "fuzz_signatures", *folder.iterdir()])) == len(seeds)


@pytest.mark.parametrize(
    ("parameter", "wrong", "right"),
    [
        ("const __grid_constant__ size_t", np.float64(6), np.uint64(6)),
        ("const __grid_constant__ float", np.int32(6), np.float64(6)),
        ("float", np.array(6, ">f4"), np.array(6, "<f4")),
    ],
)
@pytest.mark.parametrize("debug", [False, True])
def test_numpy_scalar_never_arrives_as_other_bits(stream, parameter, wrong, right, debug):
    source = f'extern "C" __global__ void k(double *out, {parameter} x) {{ *out = x; }}'
    kernel = Program(source, "c++", {"debug": debug}).compile("cubin").get_kernel("k")
    assert result(stream, kernel, right) == 6
    with pytest.raises(ValueError, match="argument 2 of kernel k"):
        result(stream, kernel, wrong)
