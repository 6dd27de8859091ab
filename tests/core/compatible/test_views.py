"""DLPack and StridedMemoryView."""

import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.core import LegacyPinnedMemoryResource
from cuda.core.utils import StridedMemoryView, args_viewable_as_strided_memory

from tests.core.helpers import held, is_waiting, zeros

ARRAY = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def interface(buffer, **fields):
    described = {"version": 3, "typestr": "<i4", "shape": (2, 3), "data": (int(buffer.handle), False)}
    return SimpleNamespace(__cuda_array_interface__=described | fields)


@pytest.mark.parametrize(
    "array", [ARRAY, ARRAY.T, ARRAY[:, ::2, 1:], ARRAY[::-1], ARRAY.swapaxes(0, 1)], ids=range(5)
)
def test_numpy_both_ways(array):
    view = StridedMemoryView.from_dlpack(array, -1)
    assert (view.ptr, view.shape, view.size, view.dtype) == (
        array.ctypes.data,
        array.shape,
        array.size,
        array.dtype,
    )
    assert view.strides == tuple(stride // 4 for stride in array.strides)
    assert (view.device_id, view.is_device_accessible, view.readonly) == (-1, False, False)
    assert view.exporting_obj is array
    layout = view._layout
    assert (layout.is_contiguous_c, layout.is_contiguous_f) == (
        array.flags.c_contiguous,
        array.flags.f_contiguous,
    )
    assert layout.strides_in_bytes == array.strides
    assert layout.is_contiguous_any == (array.size == 24 and min(array.strides) > 0)
    for each in (view, StridedMemoryView.from_array_interface(array)):
        again = np.from_dlpack(each)
        assert (again.ctypes.data, again.strides, again.tolist()) == (
            array.ctypes.data,
            array.strides,
            array.tolist(),
        )


@pytest.mark.parametrize("dtype", [*"?bhiqBHIQefdFD"])
def test_types(dtype):
    view = StridedMemoryView.from_any_interface(np.zeros(2, dtype), -1)
    assert view.dtype == np.from_dlpack(view).dtype == np.dtype(dtype)


def test_read_only_arrays_stay_so():
    array = ARRAY.copy()
    array.flags.writeable = False
    for view in (StridedMemoryView.from_dlpack(array, -1), StridedMemoryView.from_array_interface(array)):
        assert view.readonly
        assert not np.from_dlpack(view).flags.writeable


def test_producer_of_the_first_form():
    class Old:
        __dlpack_device__ = staticmethod(ARRAY.__dlpack_device__)

        def __dlpack__(self, stream=None):
            return ARRAY.__dlpack__()

    assert StridedMemoryView.from_dlpack(Old(), -1).ptr == ARRAY.ctypes.data


def test_view_keeps_its_array_and_then_lets_go():
    array = ARRAY.copy()
    alive, view = weakref.ref(array), StridedMemoryView.from_dlpack(array, -1)
    unused, again = view.__dlpack__(), np.from_dlpack(view)
    del array, view
    assert again.tolist() == ARRAY.tolist()
    del again
    assert alive() is not None
    del unused
    gc.collect()
    assert alive() is None


def test_buffer_is_lent_without_a_copy(device, stream):
    pinned = LegacyPinnedMemoryResource().allocate(8)
    array = np.from_dlpack(pinned)
    assert (array.ctypes.data, array.dtype, array.shape) == (int(pinned.handle), np.int8, (8,))
    buffer = zeros(device, stream, 2)
    view = StridedMemoryView.from_dlpack(buffer, int(stream.handle))
    assert (view.ptr, view.shape, view.device_id, view.is_device_accessible) == (buffer.handle, (8,), 0, True)
    assert '"dltensor"' in repr(buffer.__dlpack__())
    assert '"dltensor_versioned"' in repr(buffer.__dlpack__(max_version=(1, 0)))
    for call in (
        lambda: buffer.__dlpack__(copy=True),
        lambda: buffer.__dlpack__(dl_device=(1, 0)),
        lambda: StridedMemoryView.from_dlpack(buffer),
        lambda: StridedMemoryView.from_any_interface(3, -1),
    ):
        with pytest.raises(BufferError):
            call()


def test_producer_is_told_the_stream(device, stream):
    buffer, seen = zeros(device, stream), []

    class Producer:
        __dlpack_device__ = buffer.__dlpack_device__

        def __dlpack__(self, *, stream, max_version):
            seen.append(stream)
            return buffer.__dlpack__(stream=-1, max_version=max_version)

    for number in (int(stream.handle), -1):
        StridedMemoryView.from_dlpack(Producer(), number)
    assert seen == [int(stream.handle), -1]


def test_cuda_array_interface(device, stream):
    buffer = zeros(device, stream, 6)
    view = StridedMemoryView.from_any_interface(interface(buffer, strides=(4, 8)), -1)
    assert (view.ptr, view.shape, view.strides, view.dtype) == (buffer.handle, (2, 3), (1, 2), np.int32)
    assert (view.device_id, view.is_device_accessible, view.__dlpack_device__()) == (0, True, (2, 0))
    with pytest.raises(ValueError, match="divisible"):
        _ = StridedMemoryView.from_cuda_array_interface(interface(buffer, strides=(4, 6)), -1).strides
    with pytest.raises(BufferError, match="mask"):
        StridedMemoryView.from_cuda_array_interface(interface(buffer, mask=buffer), -1)


def test_cuda_array_interface_orders_the_streams(device, stream):
    buffer, consumer = zeros(device, stream, 6), device.create_stream()
    array = interface(buffer, stream=int(stream.handle))
    with held(stream):
        StridedMemoryView.from_cuda_array_interface(array, int(consumer.handle))
        assert is_waiting(consumer)
    consumer.sync()


def test_view_of_a_buffer(device, stream):
    buffer = zeros(device, stream, 6)
    view = StridedMemoryView.from_buffer(buffer, (2, 3), dtype=np.dtype("f4"), is_readonly=True)
    assert (view.ptr, view.shape, view.strides, view.size) == (buffer.handle, (2, 3), None, 6)
    assert (view.readonly, view.exporting_obj, view.device_id) == (True, buffer, 0)
    assert StridedMemoryView.from_dlpack(view.view(dtype=np.dtype("i4")), -1).dtype == np.int32
    untyped = StridedMemoryView.from_buffer(buffer, (3, 2), (1, 3), itemsize=4)
    assert (untyped.dtype, view.view(untyped._layout).strides) == (None, (1, 3))
    with pytest.raises(BufferError, match="dtype"):
        untyped.__dlpack__()
    for arguments, options, message in [
        ([(7,)], {"itemsize": 4}, "too small"),
        ([(2,), (-1,)], {"itemsize": 4}, "negative"),
        ([(2,)], {}, "itemsize or dtype"),
        ([(2,)], {"itemsize": 2, "dtype": np.dtype("f4")}, "does not match"),
    ]:
        with pytest.raises(ValueError, match=message):
            StridedMemoryView.from_buffer(buffer, *arguments, **options)


def test_decorator():
    @args_viewable_as_strided_memory((1,))
    def shape_of(plain, array):
        return plain, array.view(-1).shape

    assert shape_of("x", ARRAY) == ("x", (2, 3, 4))
