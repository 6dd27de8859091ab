"""LaunchConfig and launch."""

import ctypes
import enum
import struct

import numpy as np
import pytest
from cuda.core import LaunchConfig, launch

from tests.core.helpers import ONE, Foreign, adder, fetch, kernel_of, zeros


def test_launch_config():
    config = LaunchConfig(2, 4, (3, 4), shmem_size=5)
    assert (config.grid, config.cluster, config.block, config.shmem_size) == (
        (2, 1, 1),
        (4, 1, 1),
        (3, 4, 1),
        5,
    )
    assert len({config, LaunchConfig(2, 4, (3, 4, 1), 5), ONE}) == 2
    config = LaunchConfig(grid=1, block=1, is_cooperative=True)
    config.grid = (1, 2, 3)
    assert repr(config) == (
        "LaunchConfig(grid=(1, 2, 3), cluster=None, block=(1, 1, 1), shmem_size=0, is_cooperative=True, "
        "programmatic_stream_serialization=False)"
    )
    for wrong in (0, -1, 1.5, (1, 0), (1, 1, 1, 1), [1], None):
        with pytest.raises(ValueError, match=r"LaunchConfig\.block"):
            LaunchConfig(grid=1, block=wrong)


@pytest.mark.parametrize("target", ["cubin", "ptx"])
def test_shape_and_shared_memory(device, stream, target):
    body = """extern __shared__ int seen[];
        int i = threadIdx.y * 4 + threadIdx.x;
        seen[i] = i + 100 * blockIdx.z;
        __syncthreads();
        out[8 * blockIdx.z + i] = seen[7 - i];"""
    out = zeros(device, stream, 16)
    launch(
        stream,
        LaunchConfig(grid=(1, 1, 2), block=(4, 2), shmem_size=32),
        kernel_of("int *out", body, target),
        out,
    )
    assert fetch(out, stream) == [*range(7, -1, -1), *range(107, 99, -1)]


class Colour(enum.IntEnum):
    RED = 3


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (-(2**40), struct.pack("q", -(2**40))),
        (-2, struct.pack("i", -2)),
        (2**32 - 1, b"\xff" * 4),
        (200, b"\xc8"),
        (True, b"\1"),
        (Colour.RED, struct.pack("i", 3)),
        (1.25, struct.pack("d", 1.25)),
        (1 + 2j, struct.pack("2d", 1, 2)),
        (np.bool_(True), b"\1"),
        (np.int8(-3), b"\xfd"),
        (np.uint16(7), struct.pack("H", 7)),
        (np.int64(-3), struct.pack("h", -3)),
        (np.uint64(2**64 - 1), b"\xff" * 8),
        (np.float16(1.5), struct.pack("e", 1.5)),
        (np.float32(1.5), struct.pack("f", 1.5)),
        (np.float64(1.5), struct.pack("d", 1.5)),
        (np.complex64(1 + 2j), struct.pack("2f", 1, 2)),
        (np.complex128(1 + 2j), struct.pack("2d", 1, 2)),
        (ctypes.c_bool(True), b"\1"),
        (ctypes.c_int64(-5), struct.pack("i", -5)),
        (ctypes.c_size_t(5), struct.pack("i", 5)),
        (ctypes.c_float(2.5), struct.pack("f", 2.5)),
    ],
    ids=lambda value: f"{len(value)} bytes" if isinstance(value, bytes) else type(value).__name__,
)
def test_argument_kinds(device, stream, value, expected):
    kernel = kernel_of(
        "T *out, T value", "*out = value;", prelude=f"struct T {{ char c[{len(expected)}]; }};"
    )
    out = device.allocate(len(expected), stream=stream)
    launch(stream, ONE, kernel, out, value)
    assert bytes(fetch(out, stream, np.uint8)) == expected


def test_many_arguments(device, stream):
    names = [f"a{i}" for i in range(100)]
    kernel = kernel_of(
        ", ".join(["int *out", *(f"int {name}" for name in names)]), f"*out = {' + '.join(names)};"
    )
    out = zeros(device, stream)
    launch(stream, ONE, kernel, out, *map(np.int32, range(100)))
    assert fetch(out, stream) == [4950]


def test_foreign_stream_and_raw_address(device, stream):
    out = zeros(device, stream)
    launch(Foreign(stream.__cuda_stream__()), ONE, adder(), int(out.handle), 5)
    assert fetch(out, stream) == [5]
    for arguments in [
        (0, ONE, adder(), out, 1),
        (stream, ONE, adder(), out, None),
        (stream, ONE, adder(), out, "1"),
    ]:
        with pytest.raises(TypeError):
            launch(*arguments)


def test_cooperative_grid_must_fit(device, stream):
    out = zeros(device, stream)
    launch(stream, LaunchConfig(grid=1, block=1, is_cooperative=True), adder(), out, 2)
    assert fetch(out, stream) == [2]
    with pytest.raises(ValueError, match="exceeds the limit"):
        launch(stream, LaunchConfig(grid=1 << 20, block=1, is_cooperative=True), adder(), out, 2)
