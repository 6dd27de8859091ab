"""The structs of cuda.bindings.cufile: arrays, views and NumPy."""

import copy
import gc
import weakref

import numpy as np
import pytest
from cuda.bindings import cufile

ARRAYS = {"Descr": 24, "IOParams": 64, "IOEvents": 24, "PerGpuStats": 248}


@pytest.mark.parametrize(("name", "size"), ARRAYS.items())
def test_arrays_start_zeroed_and_export_their_items(name, size):
    array = getattr(cufile, name)(5)
    view = memoryview(array)
    assert (len(array), view.shape, view.itemsize, bytes(array)) == (5, (5,), size, bytes(5 * size))
    assert np.asarray(array).ctypes.data == array.ptr
    assert [item.ptr - array.ptr for item in array] == list(range(0, 5 * size, size))


def test_items_slices_and_columns_write_through():
    entries = cufile.IOParams(4)
    entries[-1].u.batch.size_ = 9
    entries[1:3].cookie = [5, 6]
    entries["fh"][0] = 3
    entries[0:1][0].opcode = cufile.Opcode.WRITE
    assert entries.u.batch.size_.tolist() == [0, 0, 0, 9]
    assert (entries.cookie.tolist(), entries[0].fh, entries[np.int64(0)].opcode) == ([0, 5, 6, 0], 3, 1)
    assert entries[entries.cookie > 0].cookie.tolist() == [5, 6]
    entries[0] = entries[3]
    assert entries[0] == entries[3] != entries[1]
    assert len(entries[9:]) == 0


def test_members_that_are_arrays():
    stats = cufile.StatsLevel3()
    stats.detailed.write_size_kb_hist = range(32)
    stats.detailed.write_size_kb_hist[0] = 4
    stats.per_gpu_stats = cufile.PerGpuStats(16, n_mmap=2)
    stats.per_gpu_stats[3].uuid = range(16)
    record = np.frombuffer(stats, cufile.stats_level3_dtype)[0]
    assert record["detailed"]["write_size_kb_hist"].tolist() == [4, *range(1, 32)]
    assert record["per_gpu_stats"]["n_mmap"].tolist() == [2] * 16
    assert record["per_gpu_stats"][3]["uuid"].tolist() == list(range(16))


def test_views_keep_their_storage():
    stats = cufile.StatsLevel3()
    stats.per_gpu_stats[2].n_mmap = stats.detailed.read_size_kb_hist[1] = 7
    gpus, histogram = stats.per_gpu_stats, stats.detailed.read_size_kb_hist
    del stats
    others = [cufile.StatsLevel3.from_buffer(bytearray(b"c" * 5000)) for _ in range(50)]
    assert (gpus[2].n_mmap, histogram[1], len(others)) == (7, 7, 50)


@pytest.mark.parametrize(
    "make",
    [
        cufile.IOEvents.from_data,
        cufile.IOEvents.from_buffer,
        lambda data: cufile.IOEvents.from_ptr(data.ctypes.data, size=2, owner=data),
    ],
)
def test_views_of_other_memory(make):
    data = np.zeros(2, cufile.io_events_dtype)
    alive, item = weakref.ref(data), make(data)[1]
    item.ret = 11
    del data
    gc.collect()
    assert alive()["ret"].tolist() == [0, 11]
    del item
    assert alive() is None


def test_a_union_through_numpy():
    data = np.zeros(2, cufile.descr_dtype)
    cufile.Descr.from_data(data).handle.fd = [3, 4]
    assert data["handle"]["handle"].tolist() == [3, 4]


def test_read_only_memory_stays_so():
    data = bytes(128)
    own = cufile.IOParams(2)
    for entries in (cufile.IOParams.from_buffer(data), cufile.IOParams.from_ptr(own.ptr, 2, readonly=True)):
        for target, member in ((entries, "cookie"), (entries[0], "cookie"), (entries[0].u.batch, "size_")):
            with pytest.raises(ValueError, match="read-only"):
                setattr(target, member, 1)
    assert not any(data + bytes(own))


def test_copies_are_separate():
    for original in (cufile.OpCounter(ok=3), cufile.IOEvents(2, ret=[1, 2])):
        duplicate = copy.copy(original)
        assert duplicate == original
        assert duplicate.ptr != original.ptr


@pytest.mark.parametrize(
    ("code", "error", "text"),
    [
        ("cufile.Descr(-1)", ValueError, "negative"),
        ("cufile.Descr(2**62)", MemoryError, None),
        ("cufile.Descr(1.5)", TypeError, "integer"),
        ("cufile.OpCounter(2)", TypeError, "0 arguments"),
        ("cufile.Descr(2)[2]", IndexError, "has 2 items"),
        ("cufile.Descr(2)[-3]", IndexError, "has 2 items"),
        ("cufile.Descr(4)[::2]", ValueError, "step"),
        ("int(cufile.Descr(2))", TypeError, r"use \.ptr"),
        ("cufile.Descr(3, type=[1, 2])", ValueError, "shape"),
        ("cufile.Descr.from_ptr(0)", ValueError, "null"),
        ("cufile.Descr.from_ptr(8, -1)", ValueError, "cannot be -1"),
        ("cufile.Descr.from_buffer(bytes(47))", ValueError, "47 bytes, not a multiple of 24"),
        ("cufile.OpCounter.from_buffer(bytes(32))", ValueError, "32 bytes, not 16"),
        ("cufile.OpCounter.from_buffer(np.zeros(2, object))", TypeError, "Python objects"),
        ("cufile.Descr.from_data(bytes(24))", TypeError, "NumPy array"),
        ("cufile.Descr.from_data(np.zeros(3))", ValueError, "dtype of Descr"),
        ("cufile.Descr.from_data(np.zeros(4, cufile.descr_dtype)[::2])", ValueError, "contiguous"),
    ],
)
def test_mistakes(code, error, text):
    with pytest.raises(error, match=text):
        eval(code)


ROUTES = [
    "entries.opcode = {}",
    "entries[1].opcode = {}",
    "entries['opcode'] = {}",
    "entries[1]['opcode'] = {}",
    "entries['opcode'] = np.array([1, {}])",
    "entries['opcode'][1] = {}",
    "entries.opcode[:] = np.array([{}])",
    "entries.opcode[1:].fill({})",
    "entries.opcode += np.array({})",
    "entries[['mode', 'opcode']] = (1, {})",
    "entries[1] = (1, ((2, 3, 4, 5),), 6, {}, 7)",
    "entries[entries.mode == 0] = [(1, 0, 6, {}, 7)]",
    "entries[:] = np.array([(1, 0, 2, {}, 3)], 'f8,f8,f8,f8,f8')",
]
NESTED_ROUTES = [
    "entries.u.batch.size_ = {}",
    "entries.u.batch.size_ = np.array([{}])",
    "entries['u']['batch']['size_'][1] = {}",
    "entries.u.batch[1].size_ = {}",
    "entries.u[1]['batch']['size_'] = {}",
    "for each in entries.u: each.batch.size_ = {}",
    "entries['u'] = ((1, 2, 3, {}),)",
]


@pytest.mark.parametrize("route", ROUTES + NESTED_ROUTES)
def test_no_assignment_changes_its_value(route):
    entries = cufile.IOParams(2)
    too_large = "np.int64(2**32 + 1)" if route in ROUTES else "np.int64(-1)"
    for value, error in ((too_large, OverflowError), (2.5, TypeError), ("np.nan", TypeError)):
        with pytest.raises(error, match=r"out of range|whole number"):
            exec(route.format(value), {"np": np, "entries": entries})
        assert not any(bytes(entries))
    for value in (9, "np.float64(8)"):
        entries = cufile.IOParams(2)
        exec(route.format(value), {"np": np, "entries": entries})
        assert (entries[1].opcode if route in ROUTES else entries[1].u.batch.size_) == eval(str(value))


def test_no_assignment_is_dropped():
    descriptions = cufile.Descr(2)
    with pytest.raises(ValueError, match="fd would be overwritten"):
        descriptions[0] = (1, (3, 0), 0)
    with pytest.raises(AttributeError):
        descriptions.handle.fdd = 3
    with pytest.raises(ValueError, match="read-only"):
        cufile.Descr.from_buffer(bytes(48))["type"] = 1


def test_columns_compute_as_plain_arrays():
    events = cufile.IOEvents(3, ret=[1, 2, 4])
    assert type(events.ret / 2) is np.ndarray
    assert (events.ret.sum(), events.ret.mean(), (events.ret > 1).tolist()) == (7, 7 / 3, [False, True, True])
    halves = events.ret.astype(float)
    halves[0] = 0.5
    assert (halves[0], repr(events.ret)) == (0.5, "array([1, 2, 4], dtype=uint64)")
