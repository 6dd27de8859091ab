"""Calls and variables across units, linked by the driver or by nvJitLink."""

import ctypes
import os

import pytest
from cuda.bindings import driver

from tests.driver.helpers import assert_status, compiled
from tests.driver.images import HEADER, error_log, fatbin, host_object, jit_linked, no_context, result_in
from tests.support import ok, output_of

INPUT = driver.CUjitInputType

# Both units have a private `mine` and a weak `twice`.
CALLER = """
extern __device__ int scale;
__device__ int scaled(int x);
static __device__ __noinline__ int mine(int x) { return x + 1; }
template <class T> __device__ __noinline__ T twice(T x) { return 2 * x; }
extern "C" __global__ void answer(int *out) { scale += 1; *out = twice(scaled(mine(threadIdx.x))); }
"""
CALLEE = """
__device__ int scale = 9;
static __device__ __noinline__ int mine(int x) { return x + 20; }
template <class T> __device__ __noinline__ T twice(T x) { return 2 * x; }
__device__ int scaled(int x) { return twice(mine(x)) * scale; }
"""
ANSWER = 840


def unit(source, form):
    if form == "FATBINARY":
        return fatbin(("90", unit(source, "CUBIN")))
    if form == "LTOIR":
        return compiled(source, "-dlto", form=form)
    return compiled(source, "-rdc=true", form=form)


def add(state, form, image):
    kind = getattr(INPUT, f"CU_JIT_INPUT_{form}")
    return driver.cuLinkAddData(state, kind, image, len(image), b"unit", 0, [], [])


def add_file(state, form, path):
    return driver.cuLinkAddFile(state, getattr(INPUT, f"CU_JIT_INPUT_{form}"), bytes(path), 0, [], [])


def complete(state):
    return ctypes.string_at(*ok(driver.cuLinkComplete(state)))


@pytest.fixture
def log():
    return error_log()


@pytest.fixture
def state(log):
    made = ok(driver.cuLinkCreate(*log[1]))
    yield made
    ok(driver.cuLinkDestroy(made))


@pytest.mark.parametrize("forms", [("PTX", "PTX"), ("CUBIN", "PTX"), ("FATBINARY", "CUBIN")], ids="+".join)
def test_drivers_linker(state, forms, tmp_path):
    ok(add(state, forms[0], unit(CALLER, forms[0])))
    (tmp_path / "callee").write_bytes(unit(CALLEE, forms[1]))
    ok(add_file(state, forms[1], tmp_path / "callee"))
    image = complete(state)
    assert image[:4] == b"\x7fELF"
    assert result_in(image, b"answer") == ANSWER


@pytest.mark.parametrize(
    "forms", [("PTX", "PTX"), ("CUBIN", "PTX"), ("FATBINARY", "CUBIN"), ("LTOIR", "LTOIR")], ids="+".join
)
def test_nvjitlink(forms):
    options = ["-lto"] if "LTOIR" in forms else []
    assert result_in(jit_linked(*map(unit, (CALLER, CALLEE), forms), options=options), b"answer") == ANSWER


def test_object_file_and_static_library(state, tmp_path):
    sources = {"caller": CALLER, "spare": "__device__ int spare;", "callee": CALLEE}
    caller, *members = (
        host_object(tmp_path, name, unit(each, "FATBINARY")) for name, each in sources.items()
    )
    output_of(["ar", "rcs", tmp_path / "parts.a", *members])
    assert_status(add_file(state, "OBJECT", caller), "SUCCESS")
    assert_status(add_file(state, "LIBRARY", tmp_path / "parts.a"), "SUCCESS")
    assert result_in(complete(state), b"answer") == ANSWER


def assert_link_fails(result):
    # Once any PTX has failed to compile in the process, NVIDIA's driver gives UNKNOWN instead.
    if os.environ["CUPRIC_DEVICE"] == "cpu" or result[0].name != "CUDA_ERROR_UNKNOWN":
        assert_status(result, "INVALID_SOURCE")


def test_undefined_name(state, log):
    ok(add(state, "PTX", unit(CALLER, "PTX")))
    assert_link_fails(driver.cuLinkComplete(state))
    assert b"scale" in log[0], log[0].rstrip(b"\0")


def test_name_defined_twice(state, log):
    ok(add(state, "PTX", unit(CALLEE, "PTX")))
    assert_link_fails(add(state, "PTX", unit(CALLEE, "PTX")))
    assert_link_fails(driver.cuLinkComplete(state))
    assert b"scale" in log[0], log[0].rstrip(b"\0")


@pytest.mark.parametrize(
    ("form", "image", "status"),
    [
        ("PTX", HEADER + b".entry k() { nonsense; }\0", "INVALID_PTX"),
        ("PTX", b"no PTX at all\0", "INVALID_IMAGE"),
        ("CUBIN", b"no cubin at all".ljust(200), "INVALID_IMAGE"),
        ("FATBINARY", b"no fatbin at all".ljust(200), "INVALID_IMAGE"),
        ("OBJECT", b"no object at all".ljust(200), "UNKNOWN"),
        ("LIBRARY", b"no library at all".ljust(200), "UNKNOWN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_input(state, form, image, status):
    assert_status(add(state, form, image), status)


def test_other_mistakes(state, tmp_path):
    assert_status(add_file(state, "PTX", tmp_path / "absent"), "FILE_NOT_FOUND")
    assert_status(
        driver.cuLinkAddData(state, INPUT.CU_JIT_INPUT_PTX, 0, 0, b"unit", 0, [], []), "INVALID_VALUE"
    )
    assert_status(add(state, "CUBIN", compiled(CALLEE, "-rdc=true", "-arch=sm_80")), "NO_BINARY_FOR_GPU")
    with no_context():
        assert_status(driver.cuLinkCreate(0, [], []), "INVALID_CONTEXT")


def test_null_handles(tmp_path):
    assert_status(add(0, "PTX", HEADER + b"\0"), "INVALID_HANDLE")
    assert_status(add_file(0, "PTX", tmp_path), "INVALID_HANDLE")
    assert_status(driver.cuLinkComplete(0), "INVALID_HANDLE")
    assert_status(driver.cuLinkDestroy(0), "INVALID_HANDLE")
