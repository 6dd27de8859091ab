"""Launches and their arguments, where Cupric promises more than NVIDIA's package."""

import copy
import ctypes
import struct

import numpy as np
import pytest
from cuda.bindings import driver
from cuda.core import (
    LaunchConfig,
    PinnedMemoryResource,
    launch,
)

from tests.core.helpers import ONE, START, adder, fetch, kernel_of, zeros
from tests.support import output_of, python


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
