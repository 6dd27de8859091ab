"""No option is changed or dropped in silence."""

import dataclasses
import enum
import pickle
import struct
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from cuda.bindings import nvjitlink
from cuda.core import (
    DeviceMemoryResource,
    LaunchConfig,
    Linker,
    LinkerOptions,
    ObjectCode,
    Program,
    ProgramOptions,
    launch,
)
from cuda.core._utils.cuda_utils import CUDAError

from tests.core.helpers import CALLEE, CALLER, ONE, compiled, fetch, nvvm_ir, result_of, zeros

pytestmark = pytest.mark.filterwarnings("error")

PTX = """.version 8.0
    .target sm_75
    .address_size 64
    .visible .entry k(.param .u64 out, .param .f32 x) {
        .reg .b64 %a; .reg .f32 %x;
        ld.param.u64 %a, [out]; ld.param.f32 %x, [x];
        mul.f32 %x, %x, %x; add.f32 %x, %x, 0fBF800000; st.f32 [%a], %x;
        ret;
    }"""


class Standard(str, enum.Enum):
    NEW = "c++20"


class Size(enum.IntEnum):
    LARGE = 64


def flags(cls=ProgramOptions, **options):
    tool = "nvrtc" if cls is ProgramOptions else "nvjitlink"
    return [flag.decode().partition("=")[2] for flag in cls(arch="sm_90", **options).as_bytes(tool)[1:]]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("define_macro", {"A": "x y", "B": 7, "C": None, "D": False}, ["A=x y", "B=7", "C", "D=0"]),
        ("define_macro", {"A": 0.5, "B": np.float32(2), "C": Size.LARGE}.items(), ["A=0.5", "B=2.0", "C=64"]),
        ("define_macro", ("A", 1), ["A=1"]),
        ("define_macro", ("A", ("B", b"2")), ["A", "B=2"]),
        ("define_macro", {"B=2", "A"}, ["A", "B=2"]),
        ("include_path", {Path("b"), "a"}, ["a", "b"]),
        ("include_path", deque([b"b", Path("a")]), ["b", "a"]),
        ("include_path", False, []),
        ("pre_include", np.array(["a", "b"]), ["a", "b"]),
        ("diag_suppress", range(177, 179), ["177", "178"]),
        ("diag_suppress", "177,550", ["177,550"]),
        ("diag_warn", np.int64(177), ["177"]),
        ("max_register_count", 32.0, ["32"]),
        ("max_register_count", "32", ["32"]),
        ("max_register_count", Size.LARGE, ["64"]),
        ("frandom_seed", 5, ["5"]),
        ("std", Standard.NEW, ["c++20"]),
        ("ftz", np.False_, ["false"]),
        ("ftz", "1", ["true"]),
    ],
)
def test_values_are_kept(name, value, expected):
    assert flags(**{name: value}) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("define_macro", ("A=1", "B=2")),
        ("define_macro", [["A", "1"]]),
        ("define_macro", {"A": [1]}),
        ("define_macro", {"A": float("inf")}),
        ("define_macro", {1: 2}),
        ("include_path", [None]),
        ("include_path", [["a"]]),
        ("include_path", 3),
        ("max_register_count", True),
        ("max_register_count", [32, 64]),
        ("std", ["c++17"]),
        ("create_pch", False),
        ("time", True),
        ("use_fast_math", "0"),
    ],
)
def test_values_are_refused(name, value):
    with pytest.raises(RuntimeError, match=name) as caught:
        flags(**{name: value})
    assert isinstance(caught.value, TypeError)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("cls", [ProgramOptions, LinkerOptions])
def test_no_field_takes_a_value_as_its_repr(cls):
    for option in dataclasses.fields(cls):
        if not option.metadata:
            continue
        wrong = [object(), iter(["a"]), "a\0b", bytearray(b"a"), {"a": object()}, 2.5]
        for value in ["False"] if option.type == bool | None else wrong:
            with pytest.raises(ValueError, match=option.name):
                flags(cls, **{option.name: value})


def test_linkers_thread_count_is_a_number():
    assert flags(LinkerOptions, split_compile="2", split_compile_extended=True) == ["2", "1"]
    with pytest.raises(ValueError, match="split_compile must be an integer"):
        flags(LinkerOptions, split_compile="all")


def test_odd_characters_reach_the_compiler(device, tmp_path):
    (folder := tmp_path / 'a b,"c"=é ').mkdir()
    (folder / "a b,c.h").write_text("#define ADD(a, b) a + b")
    source = 'extern "C" __global__ void k(int *out) { *out = SUM + sizeof TEXT; }'
    macros = {"SUM": "ADD(100, 200)", "TEXT": '"é, -Dx"'}
    assert (
        result_of(compiled(source, include_path={folder}, pre_include="a b,c.h", define_macro=macros)) == 308
    )


def test_extra_sources_are_checked_at_once():
    for wrong in [("a", "b"), [("a", "")], {"a": "b"}, iter([("a", "b")]), [("a\0", "b")]]:
        with pytest.raises(ValueError, match="extra_sources"):
            ProgramOptions(extra_sources=wrong)


def test_ptx_program_warns_of_what_it_ignores(device):
    for name, value in [
        ("define_macro", "A"),
        ("relocatable_device_code", True),
        ("device_code_optimize", False),
        ("time", "times.csv"),
        ("use_libdevice", True),
        ("numba_debug", True),
        ("ftz", False),
    ]:
        with pytest.warns(UserWarning, match=f"^{name} is ignored for a PTX program") as caught:
            Program(PTX, "ptx", {name: value})
        assert [each.filename for each in caught] == [__file__]
    program = Program(
        PTX, "ptx", {"use_fast_math": False, "device_code_optimize": True, "max_register_count": 32}
    )
    with pytest.warns(UserWarning, match="name_expressions is ignored"):
        assert program.compile("cubin", ["k"]).symbol_mapping == {}


def test_other_compilers_say_what_they_ignore(device):
    with pytest.warns(UserWarning, match="device_code_optimize=False is ignored by NVRTC without debug"):
        Program("", "c++", {"device_code_optimize": False})
    with pytest.warns(UserWarning, match="use_libdevice is ignored by NVRTC"):
        Program("", "c++", {"use_libdevice": True})
    Program("", "c++", {"device_code_optimize": False, "debug": True})
    with pytest.raises(CUDAError, match="not supported by NVVM: no_cache, ofast_compile"):
        Program(nvvm_ir("", kernel=False), "nvvm", {"lineinfo": 0, "no_cache": True, "ofast_compile": "max"})
    with pytest.warns(UserWarning, match="ftz, prec_div are ignored without link_time_optimization"):
        Linker(ObjectCode.from_ptx(PTX.encode()), options={"ftz": True, "prec_div": False})
    with pytest.warns(DeprecationWarning, match="numba_debug is ignored"):
        LinkerOptions(numba_debug=True)


def test_fma_false_reaches_ptx(device, stream):
    fused, apart = (Program(PTX, "ptx", {"fma": fma}).compile("cubin") for fma in (True, False))
    assert fused.code != apart.code
    out = zeros(device, stream)
    launch(stream, ONE, apart.get_kernel("k"), out, 1 + 2.0**-12)
    assert bytes(fetch(out, stream, np.uint8)) == struct.pack("f", 2.0**-11)  # fused, it has 2**-24 more
    lto = {"link_time_optimization": True, "fma": False}
    linker = Linker(compiled(CALLER + CALLEE, "ltoir"), options=lto)
    assert (result_of(linker.link("cubin")), linker.get_error_log()) == (42, "")


def test_incremental_link(device):
    caller, callee = (compiled(each, relocatable_device_code=True) for each in (CALLER, CALLEE))
    part = Linker(caller, options={"incremental": True}).link("cubin")
    assert result_of(Linker(part, callee).link("cubin")) == 42


def test_wrong_architecture_is_both_errors():
    with pytest.raises(nvjitlink.nvJitLinkError, match='"99" is not an architecture') as caught:
        Linker(ObjectCode.from_ptx(PTX.encode()), options={"arch": "99"})
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (isinstance(error, ValueError), error.status, str(error)) == (True, 1, str(caught.value))


def test_whole_floats_are_integers(device):
    assert device.create_stream(options={"priority": -1.0}).priority == -1
    assert LaunchConfig(grid=1, block=1, shmem_size=1024 / 2).shmem_size == 512
    DeviceMemoryResource(device, {"max_size": 2.0**25})
    for call in (
        lambda: device.create_stream(options={"priority": -1.5}),
        lambda: LaunchConfig(grid=1, block=1, shmem_size=0.5),
        lambda: DeviceMemoryResource(device, {"max_size": float("nan")}),
    ):
        with pytest.raises(TypeError, match=r"must be an integer, not (-1.5|0.5|nan)"):
            call()
    with pytest.raises(OverflowError, match="max_size must not be negative"):
        DeviceMemoryResource(device, {"max_size": -1})


def test_text_that_says_false_is_no_switch(device, stream):
    built, buffer = device.create_graph_builder().begin_building().end_building(), zeros(device, stream)
    for name, call in {
        "nonblocking": lambda options: device.create_stream(options=options),
        "timing_enabled": device.create_event,
        "ipc_enabled": lambda options: DeviceMemoryResource(device, options),
        "use_node_priority": built.complete,
        "verbose": lambda options: built.debug_dot_print("/dev/null", options),
        "is_cooperative": lambda options: LaunchConfig(grid=1, block=1, **options),
        "src_location_hint": lambda options: buffer.copy_to(buffer, stream=stream, options=options),
    }.items():
        with pytest.raises(ValueError, match=f"^{name} must be"):
            call({name: "false"})
    with pytest.raises(TypeError, match="nonblocking must be a bool"):
        device.create_stream(options={"nonblocking": None})


def test_options_for_an_event_that_exists(stream):
    event = stream.record()
    with pytest.warns(UserWarning, match="only for a new event"):
        assert stream.record(event, {"timing_enabled": True}) is event
