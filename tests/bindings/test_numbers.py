"""Floats that stand for addresses, and the ctypes types of kernel parameters."""

import ctypes
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from cuda.bindings import cufile, driver, runtime
from cuda.core import Program

from tests.support import download, ok

PLACES = {
    "scalar": lambda value: int(driver.CUdeviceptr(value)),
    "handle": lambda value: int(runtime.cudaStream_t(value)),
    "_ptr": lambda value: driver.CUuuid(_ptr=value).getPtr(),
    "scalar member": lambda value: int(driver.CUDA_MEMCPY2D(srcDevice=value).srcDevice),
    "pointer member": lambda value: driver.CUDA_MEMCPY2D(dstHost=value).dstHost,
    "handle member": lambda value: int(driver.CUDA_MEMCPY2D(srcArray=value).srcArray),
    "callback member": lambda value: int(driver.CUDA_HOST_NODE_PARAMS(fn=value).fn),
    "cuFile member": lambda value: cufile.IOParams(cookie=value).cookie,
    "argument": lambda value: runtime.make_cudaPitchedPtr(value, 1, 1, 1).ptr,
}


@pytest.mark.parametrize("place", PLACES)
def test_whole_float_is_an_address(place):
    for value in (2.0**53 - 1, np.float64(2**47), np.float32(2**24 - 1), np.float16(2047), Fraction(8, 2)):
        assert PLACES[place](value) == int(value)


@pytest.mark.parametrize("place", PLACES)
def test_other_floats_are_not(place):
    for value in (4096.5, np.float32(0.25), Decimal("1.5"), float("nan")):
        with pytest.raises(TypeError, match="must be a whole number"):
            PLACES[place](value)
    for value in (2.0**53, np.float32(2**24), np.float16(2048), float("inf")):
        with pytest.raises(TypeError, match=r"too large .* to hold exactly"):
            PLACES[place](value)
    with pytest.raises(OverflowError):
        PLACES[place](-8.0)


def test_whole_floats_reach_the_driver(device, stream):
    with device.allocate(8, stream=stream) as buffer:
        ok(driver.cuMemsetD8Async(buffer.handle, 0, 8, stream.handle))
        ok(driver.cuMemsetD8Async(int(buffer.handle) + 8 / 2, 7, 2, float(int(stream.handle))))
        assert download(buffer, stream) == bytes([0, 0, 0, 0, 7, 7, 0, 0])


def test_characters_reach_a_kernel(device, stream):
    source = 'extern "C" __global__ void k(int *out, unsigned char c, wchar_t w) { out[0] = c, out[1] = w; }'
    kernel = Program(source, "c++").compile("cubin").get_kernel("k")
    types = ctypes.c_void_p, ctypes.c_char, ctypes.c_wchar
    with device.allocate(8, stream=stream) as out:
        for values, expected in [
            ((b"\xfe", "\U0001f600"), [254, 0x1F600]),
            ((bytearray(b"a"), "\0"), [97, 0]),
            ((66, ctypes.c_wchar("é")), [66, 233]),
            ((ctypes.c_char(b"q"), "z"), [113, 122]),
        ]:
            arguments = (int(out.handle), *values), types
            ok(driver.cuLaunchKernel(kernel.handle, 1, 1, 1, 1, 1, 1, 0, stream.handle, arguments, 0))
            assert np.frombuffer(download(out, stream), np.int32).tolist() == expected


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        (b"ab", ctypes.c_char, "one byte, not 2"),
        (b"", ctypes.c_char, "one byte, not 0"),
        ("a", ctypes.c_char, "an integer, not str"),
        ("ab", ctypes.c_wchar, "one character, not 2"),
        (b"a", ctypes.c_wchar, "a str, not bytes"),
        (2.5, ctypes.c_int, "a whole number, not 2.5"),
    ],
)
def test_kernel_parameter_that_would_be_cut(value, kind, message):
    with pytest.raises(TypeError, match=rf"kernelParams\[0\] must be {message}"):
        driver.CUDA_KERNEL_NODE_PARAMS(kernelParams=((value,), (kind,)))
