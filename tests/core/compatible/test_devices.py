"""Device, Context, Stream and Event."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import cuda.core
import pytest
from cuda.bindings import driver
from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Device,
    EventOptions,
    Stream,
    StreamOptions,
)

from tests.core.helpers import Foreign, held, is_waiting
from tests.support import ok


def test_device(device):
    assert Device() is Device(0) is Device(device) is Device.get_all_devices()[0] is device
    assert pickle.loads(pickle.dumps(device)) is device
    assert (int(device), device.device_id, repr(device)) == (0, 0, f"<Device 0 ({device.name})>")
    capability = device.compute_capability
    assert capability == tuple(ok(driver.cuDeviceGetAttribute(code, 0)) for code in (75, 76))
    assert device.arch == f"{capability.major}{capability.minor}"
    assert re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", device.uuid)
    assert bytes.fromhex(device.uuid.replace("-", "")) == ok(driver.cuDeviceGetUuid(0)).bytes
    assert device.can_access_peer(0) is True
    for wrong, error in [(999, ValueError), (-1, ValueError), ("0", TypeError)]:
        with pytest.raises(error):
            Device(wrong)


def test_properties_are_the_drivers(device):
    names = [name for name in dir(device.properties) if not name.startswith("_")]
    assert len(names) >= 143
    for name in names:
        code = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name.upper()}")
        status, expected = driver.cuDeviceGetAttribute(code, 0)
        assert getattr(device.properties, name) == (0 if status else expected), name
    assert device.properties.warp_size == 32
    assert device.properties.unified_addressing is device.properties.memory_pools_supported is True
    assert type(device.properties.mempool_supported_handle_types) is int


@pytest.mark.parametrize("name", ["Buffer", "Context", "Event", "Kernel", "ObjectCode", "Stream"])
def test_objects_that_come_from_others(name):
    with pytest.raises(RuntimeError, match=f"^{name} objects cannot be instantiated directly"):
        getattr(cuda.core, name)()


def test_context(device, stream):
    primary = device.context
    assert primary.handle == ok(driver.cuCtxGetCurrent())
    assert len({primary, stream.context, stream.record().context, device.default_stream.context}) == 1
    assert not primary.is_green
    assert device.set_current() is None
    assert device.set_current(primary) == primary
    with pytest.raises(RuntimeError, match="while it is current"):
        primary.close()
    with pytest.raises(TypeError):
        device.set_current(3)


def test_each_thread_has_its_own_current_device(device):
    def work():
        before = int(ok(driver.cuCtxGetCurrent()))
        Device().set_current()
        return before, ok(driver.cuCtxGetCurrent())

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() == (0, device.context.handle)


def test_stream(device, stream):
    assert (stream.is_nonblocking, stream.priority, stream.device) == (True, 0, device)
    assert stream.__cuda_stream__() == (0, int(stream.handle))
    for options in (StreamOptions(nonblocking=False, priority=-1), {"nonblocking": False, "priority": -1}):
        urgent = device.create_stream(options=options)
        assert (urgent.is_nonblocking, urgent.priority) == (False, -1)
        assert urgent != stream
    with pytest.raises(ValueError, match="priority"):
        device.create_stream(options=StreamOptions(priority=5))
    with pytest.raises(TypeError, match="StreamOptions"):
        device.create_stream(options=3)


def test_default_streams(device):
    assert device.default_stream is LEGACY_DEFAULT_STREAM
    for stream, handle in [
        (LEGACY_DEFAULT_STREAM, 1),
        (PER_THREAD_DEFAULT_STREAM, 2),
        (Stream.from_handle(0), 0),
    ]:
        assert (int(stream.handle), stream.device) == (handle, device)
        stream.record().sync()


def test_foreign_stream_is_borrowed(device, stream):
    borrowed = device.create_stream(Foreign((0, int(stream.handle))))
    assert len({borrowed, stream, Stream.from_handle(int(stream.handle))}) == 1
    assert borrowed.device is device
    borrowed.close()
    stream.sync()


def test_wrong_foreign_streams(device, stream):
    for arguments, error in [
        ([Foreign((1, 0))], RuntimeError),
        ([Foreign(3)], RuntimeError),
        ([3], TypeError),
        ([stream, StreamOptions()], ValueError),
    ]:
        with pytest.raises(error):
            device.create_stream(*arguments)
    with pytest.raises(ValueError, match="can be waited"):
        stream.wait(3)


@pytest.mark.parametrize("make", [Stream.record, lambda s: s, lambda s: Foreign(s.__cuda_stream__())])
def test_waiting_orders_two_streams(device, stream, make):
    second = device.create_stream()
    with held(stream):
        second.wait(make(stream))
        assert is_waiting(second)
    second.sync()


def test_event(device, stream):
    event = device.create_event(EventOptions(blocking_sync=True))
    assert (event.is_done, event.is_blocking_sync, event.is_timing_enabled) == (True, True, False)
    assert (event.device, event.is_ipc_enabled) == (device, False)
    with held(stream):
        assert stream.record(event) is event
        assert not event.is_done
    event.sync()
    assert event.is_done
    assert driver.cuEventQuery(event.handle) == (0,)
    with pytest.raises(TypeError):
        stream.record(3)


def test_timing(device, stream):
    timed = {"timing_enabled": True}
    start = stream.record(options=timed)
    start.sync()
    with held(stream):
        end = stream.record(options=timed)
        assert is_waiting(stream)
        with pytest.raises(RuntimeError, match="completed"):
            end - start
    device.sync()
    assert 90 < end - start < 30_000
    with pytest.raises(RuntimeError, match="timing enabled"):
        stream.record() - start
    with pytest.raises(RuntimeError, match="must be recorded"):
        device.create_event(timed) - start
    with pytest.raises(TypeError):
        end - 3


def test_closing(device):
    stream, event = device.create_stream(), device.create_event()
    for thing in (stream, event):
        assert not thing.is_closed
        thing.close()
        thing.close()
        assert (thing.is_closed, int(thing.handle)) == (True, 0)
    for call in (stream.sync, stream.record, event.sync, lambda: device.default_stream.wait(event)):
        with pytest.raises(RuntimeError, match="has been closed"):
            call()
