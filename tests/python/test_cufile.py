"""cuda.bindings.cufile. The engine's own tests are in tests/c."""

import ctypes
import errno
import os
import pickle

import pytest
from cuda.bindings import cufile
from support import download


@pytest.fixture
def handle(tmp_path):
    assert cufile.driver_open() is None
    fd = os.open(tmp_path / "file", os.O_RDWR | os.O_CREAT)
    os.write(fd, b"0123456789")
    description = cufile.Descr()
    description.type = cufile.FileHandleType.OPAQUE_FD
    description.handle.fd = fd
    description.fs_ops = 0
    registered = cufile.handle_register(description.ptr)
    yield registered
    assert cufile.handle_deregister(registered) is None
    os.close(fd)
    cufile.driver_close()
    assert cufile.use_count() == 0


def test_round_trip(handle, device, stream, tmp_path):
    buffer = device.allocate(8, stream=stream)
    buffer.fill(ord("."), stream=stream)
    stream.sync()
    cufile.buf_register(buffer.handle, 8, 0)
    assert cufile.read(fh=handle, buf_ptr_base=buffer.handle, size=6, file_offset=7, buf_ptr_offset=2) == 3
    assert download(buffer, stream) == b"..789..."
    assert cufile.write(handle, buffer.handle, 4, 9, 1) == 4
    assert (tmp_path / "file").read_bytes() == b"012345678.789"
    cufile.buf_deregister(buffer.handle)


def test_version_and_plain_values(handle):
    assert (cufile.get_version(), cufile.use_count(), type(handle)) == (1170, 1, int)
    description = cufile.Descr()
    assert (int(description), description.type) == (description.ptr, 0)
    with pytest.raises(TypeError):
        cufile.Descr(2)


def test_failure_raises_with_the_cause(handle):
    with pytest.raises(cufile.cuFileError, match=r"^MEMORY_NOT_REGISTERED \(5024\): no buffer is") as caught:
        cufile.buf_deregister(4096)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.status, error.cuda_error) == (cufile.OpError.MEMORY_NOT_REGISTERED, 0)
        assert str(error) == str(caught.value)


def test_failed_transfer_raises(handle):
    host = ctypes.create_string_buffer(4)
    with pytest.raises(cufile.cuFileError, match=r"^INVALID_VALUE \(5022\): the file offset -1 is negative"):
        cufile.read(handle, ctypes.addressof(host), 4, -1, 0)
    with pytest.raises(cufile.cuFileError, match="Bad address") as caught:
        cufile.read(handle, 8, 4, 0, 0)
    assert caught.value.status == errno.EFAULT
    with pytest.raises(TypeError, match="'buf_ptr_base' must be an integer"):
        cufile.read(handle, bytearray(4), 4, 0, 0)
