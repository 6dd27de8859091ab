"""Copies and memsets in up to three dimensions, and arrays."""

import ctypes

import numpy
import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, copy_description, on_new_thread, read
from tests.support import ok

TEXT = b"abcdefghijklmnop"
BYTE, FLOAT = CU.AD_FORMAT_UNSIGNED_INT8, CU.AD_FORMAT_FLOAT


def numbered(*shape):
    return numpy.random.default_rng(1).integers(1, 256, shape, numpy.uint8)


def shape(width, height=0, depth=0, form=BYTE, channels=1, flags=0):
    return driver.CUDA_ARRAY3D_DESCRIPTOR(
        Width=width, Height=height, Depth=depth, Format=form, NumChannels=channels, Flags=flags
    )


def test_rows(scope, context):
    source, target, stream = scope.memory(TEXT), scope.memory(16), scope.stream(0)
    pinned, result = scope.pinned(b"XYZ"), scope.pinned(16)
    ok(driver.cuMemcpyDtoD(target, source + 4, 2))
    ok(driver.cuMemcpyHtoD(target + 2, b"12", 2))
    ok(driver.cuMemcpy(target + 4, pinned, 2))
    ok(driver.cuMemcpyPeer(target + 6, context, source, context, 2))
    ok(driver.cuMemcpyHtoDAsync(target + 8, pinned + 1, 2, stream))
    ok(driver.cuMemcpyDtoDAsync(target + 10, target + 9, 1, stream))
    ok(driver.cuMemcpyPeerAsync(target + 11, context, source + 14, context, 2, stream))
    ok(driver.cuMemcpyAsync(result, target, 8, stream))
    ok(driver.cuMemcpyDtoHAsync(result + 8, target + 8, 8, stream))
    ok(driver.cuStreamSynchronize(stream))
    assert ctypes.string_at(result, 16) == b"ef12XYabYZZop\0\0\0"


def test_stream_stands_in_for_a_current_context(scope):
    address, stream, spare = scope.memory(TEXT), scope.stream(0), ok(driver.cuMemAlloc(1))

    def calls():
        assert_status(driver.cuMemsetD8Async(address, ord("."), 1, stream), "SUCCESS")
        assert_status(driver.cuMemcpyDtoDAsync(address + 2, address, 2, stream), "SUCCESS")
        assert_status(driver.cuMemFree(spare), "SUCCESS")

    on_new_thread(calls)
    ok(driver.cuMemcpyHtoD(address + 4, address + 14, 2))
    assert read(address, 8) == b".b.bopgh"


def test_copy_outside_its_allocation(scope):
    address, other, large = scope.memory(TEXT), scope.memory(4096), bytearray(4 << 20)
    assert_status(driver.cuMemcpyHtoD(address, large, 0), "SUCCESS")
    assert_status(driver.cuMemcpyHtoD(address, large, len(large)), "INVALID_VALUE")
    assert_status(driver.cuMemcpyHtoDAsync(address + 8, large, 9, 0), "INVALID_VALUE")
    assert_status(driver.cuMemcpyDtoH(large, address + 8, 9), "INVALID_VALUE")
    assert_status(driver.cuMemcpyDtoD(other, address, 17), "INVALID_VALUE")
    assert_status(driver.cuMemcpy(address, other, 17), "INVALID_VALUE")
    assert_status(driver.cuMemcpyDtoH(scope.pinned(16), other, 17), "INVALID_VALUE")
    assert_status(driver.cuMemcpyHtoD(0, large, 1), "INVALID_VALUE")
    assert_status(driver.cuMemcpyHtoD(address, 0, 1), "INVALID_VALUE")
    assert read(address, 16) == TEXT


def test_pageable_memory_is_free_again_after_the_call(scope):
    address, stream, host = scope.memory(16), scope.stream(), bytearray(TEXT)
    gate = scope.gate(stream)
    ok(driver.cuMemcpyHtoDAsync(address, host, 16, stream))
    host[:] = bytes(16)
    gate.open_soon()
    ok(driver.cuMemcpyDtoHAsync(host, address, 16, stream))
    assert host == TEXT


def test_pinned_memory_is_read_when_the_copy_runs(scope):
    address, stream, host = scope.memory(4), scope.stream(0), scope.pinned(b"soon")
    gate = scope.gate(stream)
    ok(driver.cuMemcpyHtoDAsync(address, host, 4, stream))
    ctypes.memmove(host, b"late", 4)
    gate.open()
    assert read(address, 4) == b"late"


def test_device_copies_and_fills_do_not_wait(scope):
    address = scope.memory(TEXT)
    gate = scope.gate(0)
    ok(driver.cuMemsetD8(address, ord("."), 2))
    ok(driver.cuMemcpyDtoD(address + 8, address, 4))
    gate.open_soon()
    assert read(address, 16) == b"..cdefgh..cdmnop"


@pytest.mark.parametrize(
    "copy",
    [driver.cuMemcpy2D, driver.cuMemcpy2DUnaligned, lambda given: driver.cuMemcpy2DAsync(given, 0)],
    ids=["plain", "unaligned", "in a stream"],
)
def test_plane(scope, copy):
    source, expected = numbered(6, 20), numpy.zeros((8, 32), numpy.uint8)
    expected[4:7, 9:14] = source[1:4, 2:7]
    start = {"Host": source.ctypes.data, "Pitch": 20, "XInBytes": 2, "Y": 1}
    end = {"Device": scope.memory(expected.size), "Pitch": 32, "XInBytes": 9, "Y": 4}

    def attempt(width=5, height=3, **changes):
        return copy(
            copy_description(driver.CUDA_MEMCPY2D, start, end | changes, WidthInBytes=width, Height=height)
        )

    assert_status(attempt(), "SUCCESS")
    assert_status(attempt(width=0), "SUCCESS")
    assert_status(attempt(height=0), "SUCCESS")
    assert_status(attempt(Pitch=4), "INVALID_VALUE")
    assert_status(attempt(Y=6), "INVALID_VALUE")
    assert_status(copy(driver.CUDA_MEMCPY2D(WidthInBytes=1, Height=1)), "INVALID_VALUE")
    assert read(end["Device"], expected.size) == expected.tobytes()


@pytest.mark.parametrize(
    ("kind", "copy"),
    [
        (driver.CUDA_MEMCPY3D, driver.cuMemcpy3D),
        (driver.CUDA_MEMCPY3D, lambda given: driver.cuMemcpy3DAsync(given, 0)),
        (driver.CUDA_MEMCPY3D_PEER, driver.cuMemcpy3DPeer),
        (driver.CUDA_MEMCPY3D_PEER, lambda given: driver.cuMemcpy3DPeerAsync(given, 0)),
    ],
    ids=["plain", "in a stream", "peer", "peer in a stream"],
)
def test_solid(scope, context, kind, copy):
    source, expected = numbered(4, 6, 16), numpy.zeros((5, 8, 32), numpy.uint8)
    expected[2:4, 4:7, 9:14] = source[1:3, 1:4, 2:7]
    start = {"Device": scope.memory(source), "Pitch": 16, "Height": 6, "XInBytes": 2, "Y": 1, "Z": 1}
    end = {"Device": scope.memory(expected.size), "Pitch": 32, "Height": 8, "XInBytes": 9, "Y": 4, "Z": 2}
    more = {"srcContext": context, "dstContext": context} if kind is driver.CUDA_MEMCPY3D_PEER else {}

    def attempt(**changes):
        return copy(copy_description(kind, start, end | changes, WidthInBytes=5, Height=3, Depth=2, **more))

    assert_status(attempt(), "SUCCESS")
    assert_status(attempt(Z=4), "INVALID_VALUE")
    assert_status(attempt(Height=2), "INVALID_VALUE")
    assert_status(attempt(Pitch=4), "INVALID_VALUE")
    assert read(end["Device"], expected.size) == expected.tobytes()


def test_row_fills(scope):
    address, stream = scope.memory(32), scope.stream(0)
    ok(driver.cuMemsetD8(address, ord("."), 32))
    ok(driver.cuMemsetD16(address + 2, 0x6261, 3))
    ok(driver.cuMemsetD32(address + 12, 0x34333231, 2))
    ok(driver.cuMemsetD8Async(address + 9, ord("-"), 2, stream))
    ok(driver.cuMemsetD16Async(address + 22, 0x7978, 1, stream))
    ok(driver.cuMemsetD32Async(address + 28, 0x44434241, 1, stream))
    assert_status(driver.cuMemsetD8(address, 0, 0), "SUCCESS")
    assert_status(driver.cuMemsetD8(address + 1, 0, 32), "INVALID_VALUE")
    assert_status(driver.cuMemsetD16(address + 1, 0, 1), "INVALID_VALUE")
    assert_status(driver.cuMemsetD32(address + 2, 0, 1), "INVALID_VALUE")
    assert_status(driver.cuMemsetD8(0, 0, 1), "INVALID_VALUE")
    assert read(address, 32) == b"..ababab.--.12341234..xy....ABCD"


@pytest.mark.parametrize(
    ("fill", "element", "stream"),
    [
        (driver.cuMemsetD2D8, numpy.uint8, ()),
        (driver.cuMemsetD2D16, numpy.uint16, ()),
        (driver.cuMemsetD2D32, numpy.uint32, ()),
        (driver.cuMemsetD2D8Async, numpy.uint8, (0,)),
        (driver.cuMemsetD2D16Async, numpy.uint16, (0,)),
        (driver.cuMemsetD2D32Async, numpy.uint32, (0,)),
    ],
)
def test_plane_fills(scope, fill, element, stream):
    expected = numpy.zeros((4, 16), element)
    address, pitch = scope.memory(expected), expected.strides[0]
    expected[:3, :5] = value = 0x01020304 & numpy.iinfo(element).max
    assert_status(fill(address, pitch, value, 5, 3, *stream), "SUCCESS")
    assert_status(fill(address, pitch, value, 17, 2, *stream), "INVALID_VALUE")
    assert_status(fill(address, pitch, value, 5, 5, *stream), "INVALID_VALUE")
    assert read(address, expected.nbytes) == expected.tobytes()


def test_array_shapes(scope):
    flat = driver.CUDA_ARRAY_DESCRIPTOR(Width=8, Height=4, Format=FLOAT, NumChannels=2)
    plane = scope.own(driver.cuArrayCreate(flat), driver.cuArrayDestroy)
    assert repr(ok(driver.cuArrayGetDescriptor(plane))) == repr(flat)
    assert repr(ok(driver.cuArray3DGetDescriptor(plane))) == repr(shape(8, 4, 0, FLOAT, 2))
    layered, cube = driver.CUDA_ARRAY3D_LAYERED, driver.CUDA_ARRAY3D_CUBEMAP
    for good in (shape(8), shape(8, 4, 2), shape(8, 0, 3, flags=layered), shape(8, 8, 6, flags=cube)):
        made = scope.own(driver.cuArray3DCreate(good), driver.cuArrayDestroy)
        assert repr(ok(driver.cuArray3DGetDescriptor(made))) == repr(good)
    assert ok(driver.cuArrayGetDescriptor(made)).Height == 8
    assert_status(driver.cuArray3DCreate(shape(0)), "INVALID_VALUE")
    assert_status(driver.cuArray3DCreate(shape(8, 0, 2)), "INVALID_VALUE")
    assert_status(driver.cuArray3DCreate(shape(1 << 20, 2)), "INVALID_VALUE")
    assert_status(driver.cuArray3DCreate(shape(8, channels=3)), "INVALID_VALUE")
    assert_status(driver.cuArray3DCreate(shape(8, form=0x7F)), "INVALID_VALUE")
    assert_status(driver.cuArray3DCreate(shape(8, 4, 6, flags=cube)), "INVALID_VALUE")
    assert_status(driver.cuArray3DCreate(shape(8, 4, 0, flags=layered)), "INVALID_VALUE")
    assert_status(driver.cuArrayDestroy(0), "INVALID_HANDLE")


def test_row_through_arrays(scope):
    first, second = (scope.own(driver.cuArray3DCreate(shape(16)), driver.cuArrayDestroy) for _ in range(2))
    address, pinned, host = scope.memory(b"12345678"), scope.pinned(b"XY\0\0"), bytearray(16)
    ok(driver.cuMemcpyHtoA(first, 0, TEXT, 16))
    ok(driver.cuMemcpyDtoA(first, 2, address, 2))
    ok(driver.cuMemcpyHtoAAsync(first, 6, pinned, 2, 0))
    ok(driver.cuMemcpyAtoA(second, 4, first, 0, 12))
    ok(driver.cuMemcpyAtoD(address + 4, second, 12, 4))
    ok(driver.cuMemcpyAtoHAsync(pinned, second, 4, 4, 0))
    ok(driver.cuMemcpyAtoH(host, first, 0, 16))
    assert (host, read(address, 8), ctypes.string_at(pinned, 4)) == (
        b"ab12efXYijklmnop",
        b"1234ijkl",
        b"ab12",
    )
    assert_status(driver.cuMemcpyHtoA(first, 1, TEXT, 16), "INVALID_VALUE")
    assert_status(driver.cuMemcpyAtoH(host, first, 16, 1), "INVALID_VALUE")


def test_solid_through_an_array(scope):
    source, result = numbered(3, 4, 32), numpy.zeros((2, 2, 8), numpy.uint8)
    array = scope.own(driver.cuArray3DCreate(shape(8, 4, 3, FLOAT)), driver.cuArrayDestroy)

    def copy(start, end, size):
        members = dict(zip(("Depth", "Height", "WidthInBytes"), size, strict=True))
        return driver.cuMemcpy3D(copy_description(driver.CUDA_MEMCPY3D, start, end, **members))

    ok(copy({"Host": source.ctypes.data, "Pitch": 32, "Height": 4}, {"Array": array}, source.shape))
    end = {"Host": result.ctypes.data, "Pitch": 8, "Height": 2}
    ok(copy({"Array": array, "XInBytes": 4, "Y": 2, "Z": 1}, end, result.shape))
    assert result.tobytes() == source[1:, 2:, 4:12].tobytes()
    ok(copy({"Array": array, "XInBytes": 1}, end, result.shape))
    assert result.tobytes() == source[:2, :2, 1:9].tobytes()
    assert_status(copy({"Array": array, "Z": 2}, end, result.shape), "INVALID_VALUE")
    assert_status(copy({"Array": array, "XInBytes": 28}, end, result.shape), "INVALID_VALUE")
