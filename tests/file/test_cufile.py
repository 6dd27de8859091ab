"""cuda.bindings.cufile. The engine's own tests are the C programs here."""

import ctypes
import errno
import os
import pickle

import numpy as np
import pytest
from cuda.bindings import cufile

from tests.support import download, output_of, python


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


def test_errors_can_be_made_from_codes():
    error = pickle.loads(pickle.dumps(cufile.cuFileError(cufile.OpError.CUDA_DRIVER_ERROR, cu_err=1)))
    assert (error.status, error.cuda_error) == (5011, 1)
    text = cufile.op_status_error(5011)
    assert str(error) == f"CUDA_DRIVER_ERROR (5011): {text}; CUDA_ERROR_INVALID_VALUE (1)"
    assert cufile.cuFileError(5001).cuda_error is None
    assert len({cufile.op_status_error(code) for code in cufile.OpError}) == len(cufile.OpError)


def test_batch_filled_by_columns(handle):
    host, count = np.zeros(12, "u1"), ctypes.c_uint(3)
    entries = cufile.IOParams(3, mode=cufile.BatchMode.BATCH, fh=handle, cookie=[7, 8, 9])
    entries.u.batch.dev_ptr_base = host.ctypes.data
    entries.u.batch.dev_ptr_offset = [0, 4, 8]
    entries.u.batch.file_offset = [8, 4, 0]
    entries.u.batch.size_ = 4
    events, batch = cufile.IOEvents(3), cufile.batch_io_set_up(3)
    cufile.batch_io_submit(batch, 3, entries.ptr, 0)
    cufile.batch_io_get_status(batch, 3, ctypes.addressof(count), events.ptr, 0)
    cufile.batch_io_destroy(batch)
    assert {event.cookie: event.ret for event in events} == {7: 2, 8: 4, 9: 4}
    assert all(events.status == cufile.Status.COMPLETE)
    assert host.tobytes() == b"89\0\x0045670123"


def test_stream_read(handle, device, stream):
    buffer = device.allocate(4, stream=stream)
    words = [ctypes.c_ssize_t(value) for value in (4, 3, 0, -1)]
    cufile.read_async(handle, buffer.handle, *map(ctypes.addressof, words), stream.handle)
    assert (download(buffer, stream), words[3].value) == (b"3456", 4)


def test_statistics(handle):
    host, stats = np.zeros(10, "u1"), cufile.StatsLevel3()
    cufile.set_stats_level(3)
    cufile.read(handle, host.ctypes.data, 10, 4, 0)
    cufile.get_stats_l3(stats.ptr)
    assert (stats.detailed.basic.read_ops.ok, stats.detailed.basic.read_bytes) == (1, 6)
    assert stats.detailed.read_size_kb_hist.tolist() == [1] + [0] * 31


def test_everyday_use_imports_no_numpy():
    code = """
        import sys
        from cupric.bindings import cufile
        entries = cufile.IOParams(2)
        entries[1].u.batch.size_ = cufile.StatsLevel3().per_gpu_stats[15].read_bytes + 5
        print(bytes(entries).count(5), "numpy" in sys.modules)
    """
    assert output_of(python(code)) == "1 False"
