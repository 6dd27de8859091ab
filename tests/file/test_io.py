"""cupric.io."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.core import LegacyPinnedMemoryResource, ManagedMemoryResource, launch
from cuda.core.utils import StridedMemoryView
from cupric import io

from tests.core.helpers import ONE, adder, fetch, held, zeros
from tests.support import build_library, output_of, python

DATA = np.random.default_rng(1).bytes(5_000_001)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    return tmp_path / "data"


def contents(buffer, stream):
    return bytes(fetch(buffer, stream, np.uint8))


def test_whole_file_there_and_back(path, stream):
    buffer = io.read(path)
    assert (buffer.device_id, contents(buffer, stream) == DATA) == (0, True)
    assert io.write(path.with_name("copy"), buffer, flush=True) == len(DATA)
    assert path.with_name("copy").read_bytes() == DATA
    assert contents(io.read(str(path), offset=len(DATA) - 3, stream=stream), stream) == DATA[-3:]
    path.write_bytes(b"")
    assert io.read(path).size == 0


def test_ranges_are_packed(path, device, stream):
    ranges, expected = [(100, 7), (107, 1), (0, 0), (3, 4)], DATA[100:108] + DATA[3:7]
    assert contents(io.read(path, ranges=ranges), stream) == expected
    larger = zeros(device, stream, 4)
    assert io.read(path, larger, ranges=iter(ranges)) is larger
    assert contents(larger, stream) == expected + bytes(4)
    assert io.write(path, b"abcde", ranges=[(8, 2), (1, 3)]) == 5
    assert path.read_bytes() == DATA[:1] + b"cde" + DATA[4:8] + b"ab" + DATA[10:]


def test_every_kind_of_memory(path, device, stream):
    on_device, managed = zeros(device, stream, 2), ManagedMemoryResource().allocate(8, stream=stream)
    targets = [
        StridedMemoryView.from_buffer(on_device, (1, 2), dtype=np.float32),
        managed,
        LegacyPinnedMemoryResource().allocate(8),
        np.zeros((2, 2), np.int16),
        np.zeros(1, "i4,f4"),
        bytearray(8),
    ]
    io.read(path, targets, ranges=[(8 * i, 8) for i in reversed(range(6))])
    assert (contents(on_device, stream), contents(managed, stream), targets[5]) == (
        DATA[40:48],
        DATA[32:40],
        DATA[:8],
    )
    assert io.write(path, targets[::-1]) == 48
    assert path.read_bytes() == DATA[:48]
    assert io.read(path, [bytearray(2), bytearray(3)], offset=1) == [DATA[1:3], DATA[3:6]]


def test_offset_keeps_the_rest_of_the_file(path):
    io.write(path, b"new", offset=0)
    assert path.read_bytes() == b"new" + DATA[3:]


@pytest.mark.parametrize("names_stream", [False, True])
def test_transfer_waits_for_queued_work(tmp_path, device, stream, names_stream):
    buffer, kernel = zeros(device, stream), adder()
    launch(stream, ONE, kernel, buffer, 1)
    with ThreadPoolExecutor(1) as pool, held(stream):
        launch(stream, ONE, kernel, buffer, 6)
        writing = pool.submit(
            io.write, tmp_path / "out", buffer, stream=device.create_stream() if names_stream else None
        )
        threading.Event().wait(0.1)
    assert (writing.result(), np.fromfile(tmp_path / "out", np.int32).tolist()) == (4, [7])


def test_mistakes_change_nothing(path, device, stream):
    target, closed, descriptors = bytearray(8), zeros(device, stream), os.listdir("/proc/self/fd")
    closed.close()
    for call, error, message in [
        (lambda: io.read(path.with_name("absent")), FileNotFoundError, "absent: No such file"),
        (lambda: io.read(path.parent), IsADirectoryError, "Is a directory"),
        (
            lambda: io.read(path, target, offset=len(DATA) - 7),
            EOFError,
            "8 bytes at offset 4999994 run past its end",
        ),
        (lambda: io.read(path, target, ranges=[(0, 4), (len(DATA), 1)]), EOFError, "run past its end"),
        (lambda: io.read(path, offset=len(DATA) + 1), EOFError, "run past its end"),
        (
            lambda: io.read(path, target, ranges=[(0, 9)]),
            ValueError,
            "ranges have 9 bytes, but the memory has 8",
        ),
        (lambda: io.read(path, [target], ranges=[(0, 7)]), ValueError, "range 0 has 7 bytes"),
        (lambda: io.read(path, [target], ranges=[]), ValueError, "0 ranges for a list of 1"),
        (lambda: io.read(path, b"constant"), ValueError, "read-only"),
        (lambda: io.read(path, np.frombuffer(b"constant")), ValueError, "read-only"),
        (lambda: io.write(path, np.zeros((2, 3)).T), ValueError, "not contiguous"),
        (lambda: io.write(path, np.array([None])), ValueError, "Python objects"),
        (lambda: io.write(path, [b"fine", "text"]), TypeError, "not str"),
        (lambda: io.write(path, closed), RuntimeError, "has been closed"),
        (lambda: io.write(path, target, ranges=[(0, 4), 3]), TypeError, r"must be \(offset, size\), not 3"),
        (lambda: io.write(path, target, ranges=[(0, 4), (-1, 4)]), ValueError, "must not be negative"),
        (lambda: io.write(path, target, offset=2**63 - 2), ValueError, "beyond any file"),
        (lambda: io.write(path, target, offset=2**63), ValueError, "offset is too large"),
        (lambda: io.write(path, target, offset=0, ranges=[]), ValueError, "not both"),
        (
            lambda: io.write(path, target, stream=device.create_graph_builder().begin_building()),
            RuntimeError,
            "cannot be captured",
        ),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert (target, path.read_bytes() == DATA) == (bytes(8), True)
    assert not [
        fd
        for fd in {*os.listdir("/proc/self/fd")} - {*descriptors}
        if os.path.realpath(f"/proc/self/fd/{fd}") == str(path)
    ]


def test_host_memory_needs_no_driver(path):
    code = f"""
        from cupric import io
        print(io.read({str(path)!r}, bytearray(4)).hex(), "libcuda.so" in open("/proc/self/maps").read())
    """
    assert output_of(python(code), CUPRIC_DEVICE="gpu") == f"{DATA[:4].hex()} False"


def test_file_that_hides_its_size(stream):
    with pytest.raises(ValueError, match="/proc/version does not report its size"):
        io.read("/proc/version")
    assert io.read("/proc/version", bytearray(5)) == b"Linux"
    assert contents(io.read("/proc/version", ranges=[(6, 7)]), stream) == b"version"
    with pytest.raises(EOFError, match="run past its end"):
        io.read("/proc/version", bytearray(1 << 16))


@pytest.mark.parametrize("dtype", [object, [("number", "i8"), ("thing", object)]])
def test_objects_are_not_overwritten(path, device, dtype):
    array = np.zeros(2, dtype)
    before = array.tolist()
    for target in (array, SimpleNamespace(__cuda_array_interface__=array.__array_interface__)):
        with pytest.raises(ValueError, match="Python objects"):
            io.read(path, target)
    assert array.tolist() == before


class Lender:
    """Lends a NumPy array, taking only some of DLPack's keywords."""

    def __init__(self, keywords, copies):
        self.array, self.keywords, self.copies = np.zeros(4, np.uint8), keywords, copies

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **given):
        if given.keys() - self.keywords:
            raise TypeError("unexpected keyword")
        copy = self.copies == "always" or (self.copies == "unless told" and given.get("copy") is not False)
        return self.array.__dlpack__(max_version=given.get("max_version"), copy=copy)


def test_read_never_fills_a_copy(path):
    for lender in [
        Lender({"stream", "max_version", "copy"}, "unless told"),
        Lender({"stream", "max_version"}, "never"),
        Lender({"stream"}, "never"),
    ]:
        assert io.read(path, lender).array.tobytes() == DATA[:4]
    copying = Lender({"stream", "max_version"}, "always")
    with pytest.raises(BufferError, match="into lends only a copy"):
        io.read(path, copying)
    assert StridedMemoryView.from_dlpack(copying, -1).readonly
    assert io.write(path, copying) == 4


def test_block_device_is_not_replaced(path, tmp_path):
    """A regular file stands in for the device, under a library that disguises it."""
    source = """
        #include <sys/syscall.h>
        #include <unistd.h>
        #include <asm/stat.h>
        static int disguised(long failed, struct stat *facts) {
            if (!failed && facts->st_size == SIZE)
                facts->st_mode = (facts->st_mode & 07777) | 060000;
            return failed;
        }
        int stat64(const char *path, struct stat *facts) {
            return disguised(syscall(SYS_newfstatat, -100, path, facts, 0), facts);
        }
        int stat(const char *path, struct stat *facts) { return stat64(path, facts); }"""
    disguise = build_library(tmp_path / "disguise.so", source, f"-DSIZE={len(DATA)}")
    code = f"from cupric import io; print(io.write({str(path)!r}, b'new'))"
    assert output_of(python(code), LD_PRELOAD=f"{os.environ.get('LD_PRELOAD', '')} {disguise}") == "3"
    assert path.read_bytes() == b"new" + DATA[3:]
