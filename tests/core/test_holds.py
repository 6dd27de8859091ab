"""Hold keeps a C object open for Python code that makes several calls on it."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from cuda.core import Buffer, DeviceMemoryResource, MemoryResource, Program
from cupric import _native as c


class Counting(MemoryResource):
    def __init__(self):
        self.freed = []

    def deallocate(self, ptr, size, *, stream):
        self.freed.append(size)


def test_closing_waits_for_the_hold_and_refuses_everybody_else(device):
    pool = DeviceMemoryResource(device, {"max_size": 1 << 25})
    c.retain(pool, companion := Counting())
    alive = weakref.ref(companion)
    del companion
    with c.Hold(pool) as held:
        pool.close()
        assert c.memory_flags(held) == c.MEMORY_OWN_POOL
        assert int(c.memory_handle(held)) != int(c.memory_handle(pool)) == 0
        assert c.retained(held) is alive() is not None
        for use in (c.memory_flags, c.Hold):
            with pytest.raises(RuntimeError, match="DeviceMemoryResource has been closed"):
                use(pool)
    assert not alive()
    with pytest.raises(RuntimeError, match="Hold has been closed"):
        c.memory_flags(held)


def test_hold_of_another_class_is_refused(device):
    with c.Hold(Program("", "c++")) as held, pytest.raises(TypeError, match="MemoryResource, not Program"):
        c.memory_flags(held)
    with pytest.raises(TypeError, match="target must be an Object, not int"):
        c.Hold(1)


def test_cycle_through_a_hold_is_collected(device):
    class Caching(DeviceMemoryResource):
        pass

    pool = Caching(device)
    pool.cached = pool.attributes
    alive = weakref.ref(pool)
    del pool
    gc.collect()
    assert not alive()


def test_object_is_filled_once(device):
    class Unfinished(DeviceMemoryResource):
        def __init__(self):
            pass

    pool = Unfinished()
    for name in ("device_id", "is_managed", "attributes"):
        with pytest.raises(RuntimeError, match="Unfinished has not been initialised"):
            getattr(pool, name)
    DeviceMemoryResource.__init__(pool, device)
    with pytest.raises(RuntimeError, match="initialised only once"):
        DeviceMemoryResource.__init__(pool, device, {"max_size": 1 << 25})
    assert not pool.is_handle_owned


@pytest.mark.races
def test_release_happens_once_and_never_under_a_hold(device):
    start = threading.Barrier(4)

    def hold_until_closed(buffer, resource):
        start.wait()
        for _ in range(200):
            try:
                hold = c.Hold(buffer)
            except RuntimeError:
                break
            with hold:
                assert resource.freed == []
        buffer.close()

    with ThreadPoolExecutor(4) as threads:
        for _ in range(200):
            resource = Counting()
            buffer = Buffer.from_handle(4096, 7, resource)
            list(threads.map(hold_until_closed, [buffer] * 4, [resource] * 4))
            assert resource.freed == [7]
