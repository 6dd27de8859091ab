"""Arrays from libraries that are odd, or wrong."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.core import LegacyPinnedMemoryResource
from cuda.core.utils import StridedMemoryView

from tests.core.helpers import zeros

CPU, CUDA_HOST, VULKAN = 1, 3, 7
Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
make_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Producer(ctypes.Structure):
    """A DLManagedTensorVersioned, which offers itself."""

    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("major", "minor")),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        *((name, ctypes.c_uint64) for name in ("flags", "data")),
        *((name, ctypes.c_int32) for name in ("kind", "ordinal", "ndim")),
        *((name, ctypes.c_uint8) for name in ("code", "bits")),
        ("lanes", ctypes.c_uint16),
        *((name, ctypes.POINTER(ctypes.c_int64)) for name in ("shape", "strides")),
        ("byte_offset", ctypes.c_uint64),
    )

    def __init__(self, extent=2, **fields):
        deleted = self.deleted = []
        usual = {"major": 1, "data": 4096, "kind": CPU, "ndim": 1, "bits": 32, "lanes": 1}
        shape = (ctypes.c_int64 * 1)(extent)
        super().__init__(shape=shape, deleter=Deleter(deleted.append), **usual | fields)

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, *, stream, max_version):
        if stream is not None:
            raise RuntimeError("this library has no streams")
        return make_capsule(ctypes.addressof(self), b"dltensor_versioned", None)


def test_producer_with_no_streams_is_asked_again_and_repaid_once(device):
    producer = Producer(kind=CUDA_HOST, byte_offset=8)
    view = StridedMemoryView.from_dlpack(producer, 1)
    assert (view.ptr, view.strides, view.is_device_accessible, producer.deleted) == (4104, None, True, [])
    del view
    assert producer.deleted == [ctypes.addressof(producer)]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"major": 2}, BufferError, "DLPack 2 is not supported"),
        ({"kind": VULKAN}, BufferError, "kind 7, which is not CUDA's"),
        ({"bits": 4}, BufferError, "items of 4 bits"),
        ({"ndim": 65}, ValueError, "cannot have 65 dimensions"),
        ({"ndim": -1}, ValueError, "cannot have -1 dimensions"),
        ({"extent": -1}, ValueError, "negative or too large"),
        ({"extent": 2**62}, ValueError, "negative or too large"),
    ],
)
def test_tensor_that_is_refused_stays_its_producers(fields, error, message):
    producer = Producer(**fields)
    with pytest.raises(error, match=message):
        StridedMemoryView.from_dlpack(producer, -1)
    assert producer.deleted == []


def test_types_that_numpy_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    for fields, message in [
        ({"lanes": 4}, "32 bits and 4 lanes"),
        ({"code": 4, "bits": 16}, "bfloat16 needs the package ml_dtypes"),
    ]:
        view = StridedMemoryView.from_dlpack(Producer(**fields), -1)
        assert view.shape == (2,)
        with pytest.raises(NotImplementedError, match=message):
            _ = view.dtype


def test_used_capsule_is_refused():
    capsule = np.zeros(1).__dlpack__()
    producer = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (CPU, 0))
    StridedMemoryView.from_dlpack(producer, -1)
    with pytest.raises(BufferError, match="has not been used"):
        StridedMemoryView.from_dlpack(producer, -1)


def test_tensor_that_needs_a_gradient_is_detached():
    array = np.zeros(1)
    tensor = SimpleNamespace(requires_grad=True, detach=lambda: array)
    assert StridedMemoryView.from_dlpack(tensor, -1).ptr == array.ctypes.data


def test_view_passes_its_consumers_stream_to_its_source(device, stream):
    buffer, seen = zeros(device, stream), []

    def lend(*, stream, max_version):
        seen.append(stream)
        return buffer.__dlpack__(stream=-1)

    view = StridedMemoryView.from_dlpack(
        SimpleNamespace(__dlpack__=lend, __dlpack_device__=buffer.__dlpack_device__), -1
    )
    StridedMemoryView.from_dlpack(view, stream.handle)
    assert seen == [-1, int(stream.handle)]


def test_read_only_memory_is_kept_from_old_consumers(device):
    view = StridedMemoryView.from_buffer(
        LegacyPinnedMemoryResource().allocate(4), (1,), dtype="i4", is_readonly=True
    )
    with pytest.raises(BufferError, match=r"DLPack 1\.0 or later"):
        view.__dlpack__()
