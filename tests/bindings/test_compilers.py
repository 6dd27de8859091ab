"""nvJitLink, nvFatbin and NVVM, and the guard on every compiler's handles."""

import ctypes
import pickle
import threading

import pytest
from cuda.bindings import driver, nvfatbin, nvjitlink, nvrtc, nvvm

from tests.bindings.compilers import IR, PTX, TOOLS
from tests.support import build_library, ok, python, run

pytestmark = pytest.mark.compiles


def fetch(handle, get_size, get):
    result = bytearray(get_size(handle))
    get(handle, result)
    return bytes(result)


@pytest.mark.parametrize("tool", TOOLS)
def test_output_goes_only_where_it_fits(tool):
    make, get_size, get, destroy, expected = TOOLS[tool]
    handle = make()
    result = fetch(handle, get_size, get)
    assert expected in result
    raw, text = ctypes.create_string_buffer(len(result)), b" " * len(result)
    get(handle, ctypes.addressof(raw))
    get(handle, text)
    assert raw.raw == text == result
    with pytest.raises(ValueError, match=f"has 8 bytes, but {len(result)} are needed"):
        get(handle, bytearray(8))
    assert destroy(handle) is None


@pytest.mark.parametrize("tool", TOOLS)
def test_destroyed_handle_raises_until_its_address_is_used_again(tool):
    make, get_size, _, destroy, _ = TOOLS[tool]
    for _ in range(3):
        handle = make()
        assert get_size(handle) > 0
        destroy(handle)
        for call in (get_size, destroy):
            with pytest.raises(ValueError, match=r"'(handle|prog)' is a handle that has been destroyed"):
                call(handle)


def test_copy_of_a_destroyed_nvrtc_program():
    program = ok(nvrtc.nvrtcCreateProgram(b"", b"a.cu", 0, [], []))
    copy = nvrtc.nvrtcProgram(int(program))
    ok(nvrtc.nvrtcDestroyProgram(program))
    for call in (nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcDestroyProgram):
        with pytest.raises(ValueError, match="'prog' is a handle that has been destroyed"):
            call(copy)


def test_handle_of_another_compiler():
    handle = nvvm.create_program()
    with pytest.raises(TypeError, match="'handle' must be nvJitLinkHandle, not nvvmProgram"):
        nvjitlink.complete(handle)
    with pytest.raises(TypeError, match="'prog' must be a whole number"):
        nvvm.destroy_program(handle + 0.5)
    with pytest.raises(TypeError, match="'handle' must be nvFatbinHandle, not CUstream"):
        nvfatbin.size(driver.CUstream(16))
    nvvm.destroy_program(handle)


def test_destroying_waits_for_a_compile_on_another_thread():
    program = ok(
        nvrtc.nvrtcCreateProgram(b"__global__ void k(float *a) { *a = sinf(*a); }", b"a.cu", 0, [], [])
    )
    compiling, events = threading.Event(), []

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def on_progress(*_):
        if not compiling.is_set():
            try:
                nvrtc.nvrtcDestroyProgram(program)
            except RuntimeError as error:
                events.append(str(error))
            compiling.set()
        return 0

    ok(nvrtc.nvrtcSetFlowCallback(program, ctypes.cast(on_progress, ctypes.c_void_p).value, None))
    results = []
    compiler = threading.Thread(
        target=lambda: results.append(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"]))
    )
    compiler.start()
    assert compiling.wait(60)
    ok(nvrtc.nvrtcDestroyProgram(program))
    compiler.join()
    ok(results[0])
    assert events == ["nvrtcDestroyProgram() argument 'prog' cannot be destroyed from its own callback"]


def test_options_in_every_form():
    option = ctypes.create_string_buffer(b"-arch=sm_90")
    array = (ctypes.c_void_p * 1)(ctypes.addressof(option))
    for options in (["-arch=sm_90"], (b"-arch=sm_90",), [ctypes.addressof(option)], ctypes.addressof(array)):
        nvjitlink.destroy(nvjitlink.create(1, options))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: nvjitlink.create(2, ["-arch=sm_90"]),
            ValueError,
            "'options' has 1 items, but num_options is 2",
        ),
        (lambda: nvfatbin.create([], 1), ValueError, "'options' has 0 items, but options_count is 1"),
        (lambda: nvvm.compile_program(0, 1, []), ValueError, "'options' has 0 items"),
        (lambda: nvjitlink.create(1, "-arch=sm_90"), TypeError, "must be a list or a tuple"),
        (lambda: nvjitlink.add_data(0, 2, PTX, 999, "a"), ValueError, "'data' has .* bytes, but size is 999"),
        (lambda: nvvm.add_module_to_program(0, IR, len(IR), b"a"), TypeError, "'name' must be str"),
        (lambda: nvjitlink.add_file(0, 2, "a\0b"), ValueError, "'file_name' holds a NUL"),
    ],
)
def test_wrong_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "error", "status"),
    [
        (
            lambda: nvjitlink.create(1, ["-nonsense"]),
            nvjitlink.nvJitLinkError,
            nvjitlink.Result.ERROR_UNRECOGNIZED_OPTION,
        ),
        (
            lambda: nvfatbin.create(["-nonsense"], 1),
            nvfatbin.nvFatbinError,
            nvfatbin.Result.ERROR_UNRECOGNIZED_OPTION,
        ),
        (lambda: nvvm.get_program_log_size(0), nvvm.nvvmError, nvvm.Result.ERROR_INVALID_PROGRAM),
    ],
)
def test_failures_raise(call, error, status):
    with pytest.raises(error) as caught:
        call()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.status, str(copy)) == (error, status, f"{status.name} ({status.value})")


def test_plain_results():
    assert nvjitlink.version()[0] == nvfatbin.version()[0] == 13
    assert len(nvvm.ir_version()) == 4
    assert nvvm.get_error_string(nvvm.Result.ERROR_COMPILATION) == "NVVM_ERROR_COMPILATION"


def test_handle_of_a_failed_creation_is_destroyed(tmp_path):
    source = """
        #include <stdio.h>
        int nvFatbinCreate(long *handle) { return *handle = 77, 8; }
        int nvFatbinDestroy(long *handle) { return printf("destroyed %ld", *handle), 0; }"""
    library = build_library(tmp_path / "libnvfatbin.so.13", source)
    done = run(
        python("from cupric.bindings import nvfatbin; nvfatbin.create([], 0)"),
        CUPRIC_NVFATBIN_LIBRARY=library,
    )
    assert (done.stdout, done.stderr.splitlines()[-1].endswith("ERROR_UNRECOGNIZED_OPTION (8)")) == (
        "destroyed 77",
        True,
    )
