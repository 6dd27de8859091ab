"""cuda.core's objects may be dropped in any order, on any thread, at exit, and in a forked child."""

import gc
import itertools
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.core import (
    Buffer,
    DeviceMemoryResource,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    MemoryResource,
    launch,
)
from cuda.core.utils import StridedMemoryView

from tests.core.helpers import ONE, START, Foreign, adder, compiled, fetch, held, is_waiting, zeros
from tests.support import python, run


class Wrapping(MemoryResource):
    is_device_accessible, is_host_accessible = True, True

    def __init__(self, freed):
        self.freed, self.inner = freed, {}

    def allocate(self, size, *, stream=None):
        inner = LegacyPinnedMemoryResource().allocate(size)
        self.inner[inner.handle] = inner
        return Buffer.from_handle(inner.handle, size, self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        stream.sync()
        self.freed.append(self.inner.pop(ptr).size)


def test_default_streams_cannot_be_closed(device):
    device.default_stream.close()
    assert (device.default_stream.is_closed, int(device.default_stream.handle)) == (False, 1)


def test_closing_in_every_order_frees_the_memory(device):
    for order in itertools.permutations(range(4)):
        pool, stream = DeviceMemoryResource(device, {"max_size": 1 << 25}), device.create_stream()
        facts, things = pool.attributes, [pool, stream, pool.allocate(512, stream=stream), stream.record()]
        for index in order:
            things[index].close()
        device.sync()
        assert (facts.used_mem_high, facts.used_mem_current) == (512, 0), order


def test_buffer_keeps_the_owner_of_a_foreign_stream(device, stream):
    owner = Foreign(stream.__cuda_stream__())
    alive, borrowed = weakref.ref(owner), device.create_stream(owner)
    buffer = device.allocate(4, stream=borrowed)
    del owner
    borrowed.close()
    assert alive()
    buffer.close()
    assert not alive()


def test_lent_memory_outlives_closing():
    freed = []
    buffer = Wrapping(freed).allocate(8)
    array, view = np.from_dlpack(buffer), StridedMemoryView.from_buffer(buffer, (2,), dtype=np.int32)
    buffer.close()
    array[:] = 1
    del array
    assert (np.from_dlpack(view).tolist(), freed) == ([0x01010101] * 2, [])
    with ThreadPoolExecutor(1) as pool:
        box = [view]
        del view
        pool.submit(box.clear).result()
    assert freed == [8]


def test_consumer_of_a_buffer_waits_for_its_stream(device, stream):
    buffer, consumer = zeros(device, stream), device.create_stream()
    view = StridedMemoryView.from_buffer(buffer, (1,), dtype=np.int32)
    for source in (buffer, view):
        with held(stream):
            StridedMemoryView.from_dlpack(source, -1)
            consumer.sync()
            StridedMemoryView.from_dlpack(source, consumer.handle)
            assert is_waiting(consumer)
        consumer.sync()


def test_cycle_through_a_python_resource_is_collected(stream):
    freed = []
    resource = Wrapping(freed)
    resource.own = resource.allocate(3, stream=stream)
    stream.close()
    del resource
    gc.collect()
    assert freed == [3]


def test_failure_to_deallocate_is_reported(monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
    Buffer.from_handle(4096, 1, Wrapping([])).close()
    assert seen == [KeyError]


def test_waiting_lets_other_threads_run_and_close(device, stream):
    event = device.create_event()
    with ThreadPoolExecutor(3) as pool, held(stream):
        stream.record(event)
        waits = [pool.submit(wait) for wait in (stream.sync, event.sync, device.sync)]
        threading.Event().wait(0.2)
        assert not any(wait.done() for wait in waits)
        stream.close()
        event.close()
    assert [wait.result() for wait in waits] == [None] * 3


@pytest.mark.threads
def test_closing_races_with_use(device):
    kernel = adder()

    def use(stream, buffer):
        with pytest.raises(RuntimeError, match="has been closed"):
            while True:
                launch(stream, ONE, kernel, buffer, 1)
                stream.record().sync()

    with ThreadPoolExecutor(3) as pool:
        for _ in range(30):
            stream = device.create_stream()
            buffer = zeros(device, stream)
            users = [pool.submit(use, stream, buffer) for _ in range(3)]
            threading.Event().wait(0.002)
            buffer.close()
            stream.close()
            for user in users:
                user.result()
    device.sync()


def test_graph_keeps_its_kernels_and_waits_for_its_callbacks(device, stream):
    out, calls = zeros(device, stream), []

    def callback():
        calls.append(1)

    alive, child = weakref.ref(callback), device.create_graph_builder().begin_building()
    launch(child, ONE, compiled('extern "C" __global__ void k(int *p) { *p += 5; }').get_kernel("k"), out)
    child.callback(callback)
    builder = device.create_graph_builder().begin_building()
    builder.embed(child.end_building())
    graph = builder.end_building().complete()
    del child, builder, callback
    with ThreadPoolExecutor(1) as pool, held(stream):
        graph.launch(stream)
        pool.submit(graph.close)
        threading.Event().wait(0.1)
        assert alive()
    assert (fetch(out, stream), calls, alive()) == ([5], [1], None)


def test_buffer_dropped_during_a_capture_lasts_as_long_as_the_graph(device, stream):
    pool = DeviceMemoryResource(device, {"max_size": 1 << 25})
    source, out = pool.allocate(4, stream=stream), zeros(device, stream)
    source.fill(np.int32(9), stream=stream)
    builder = stream.create_graph_builder().begin_building()
    source.copy_to(out, stream=builder)
    del source
    graph = builder.end_building().complete()
    builder.close()
    graph.launch(stream)
    assert (fetch(out, stream), pool.attributes.used_mem_current > 0) == ([9], True)
    graph.close()
    stream.sync()
    assert pool.attributes.used_mem_current == 0


def test_callback_may_drop_an_object(device, stream):
    pool = DeviceMemoryResource(device, {"max_size": 1 << 25})
    box, builder = [pool.allocate(4, stream=stream)], device.create_graph_builder().begin_building()
    builder.callback(box.clear)
    builder.end_building().complete().launch(stream)
    for _ in range(100):
        stream.sync()
        if not pool.attributes.used_mem_current:
            break
        threading.Event().wait(0.01)
    assert (box, pool.attributes.used_mem_current) == ([], 0)


def test_everything_may_be_left_for_exit():
    code = """
        import functools, threading, time
        import numpy as np

        class Mine(core.MemoryResource):
            def deallocate(self, ptr, size, *, stream):
                stream.sync()

        cycle = [core.Buffer.from_handle(4096, 4, Mine()), stream.record(), core.PinnedMemoryResource({})]
        cycle += [cycle, np.from_dlpack(core.LegacyPinnedMemoryResource().allocate(4)), buffer.__dlpack__()]
        view = core.utils.StridedMemoryView.from_dlpack(np.zeros(3), -1)
        builder = device.create_graph_builder().begin_building()
        started = threading.Event()
        builder.callback(started.set)
        builder.callback(functools.partial(time.sleep, 0.1))
        core.launch(builder, one, kernel, buffer)
        graph = builder.end_building().complete()
        for _ in range(50):
            graph.launch(stream)
        unfinished = device.create_graph_builder().begin_building().split(2)

        def spin(stream=device.create_stream()):
            while True:
                stream.sync()

        threading.Thread(target=spin, daemon=True).start()
        started.wait()
    """
    done = run(python(START + code))
    assert (done.returncode, done.stderr) == (0, "")


def test_forked_child_is_told_to_spawn():
    code = """
        import os, sys, warnings
        warnings.simplefilter("ignore")
        core.launch(stream, one, kernel, buffer)
        if os.fork() == 0:
            for call in (core.Device, device.set_current, stream.sync, stream.record,
                         lambda: device.allocate(4, stream=stream),
                         lambda: core.launch(stream, one, kernel, buffer)):
                try:
                    call()
                except RuntimeError as error:
                    print("forked" in str(error) and "spawn" in str(error))
            del buffer, stream, kernel
            sys.stdout.flush()
            os._exit(0)
        status = os.wait()[1]
        buffer.fill(0, stream=stream)
        stream.sync()
        print(status)
    """
    done = run(python(START + code))
    assert (done.stdout.split(), done.stderr) == (["True"] * 6 + ["0"], "")


@pytest.mark.slow_under_asan
def test_long_chains_are_dropped_without_exhausting_the_stack():
    code = """
        import weakref
        owned = buffer
        view = core.utils.StridedMemoryView.from_buffer(buffer, (1,), itemsize=4)
        alive, layout = weakref.ref(buffer), view._layout
        for _ in range(200_000):
            owned, view = core.Buffer.from_handle(0, 0, owner=owned), view.view(layout)
        del buffer, owned, view
        print(alive())
    """
    done = run(python(START + code))
    assert (done.returncode, done.stdout, done.stderr) == (0, "None\n", "")


def test_cycle_through_a_view_is_collected(device, stream):
    memory, owner = device.allocate(4, stream=stream), []
    buffer = Buffer.from_handle(memory.handle, 4, owner=owner)
    view = StridedMemoryView.from_buffer(buffer, (1,), dtype=np.int32)
    owner += [memory, view.view(dtype=np.float32)]
    alive = weakref.ref(memory)
    del memory, owner, buffer
    gc.collect()
    assert view.exporting_obj.owner[0].size == 4
    del view
    gc.collect()
    assert not alive()


def test_callback_does_not_keep_its_module_from_being_finalised(tmp_path):
    code = """
        unflushed = open("results", "w")
        unflushed.write("kept")
        builder = device.create_graph_builder().begin_building()
        builder.callback(lambda: None)
        graph = builder.end_building().complete()
        graph.launch(stream)
    """
    done = run(python(START + code), cwd=tmp_path)
    assert (done.returncode, done.stderr, (tmp_path / "results").read_text()) == (0, "", "kept")


class Trainer:
    """Owns a graph that calls it back, from a branch of a child."""

    def __init__(self, device, steps):
        self.steps, self.child = steps, device.create_graph_builder().begin_building()
        trunk, branch = self.child.split(2)
        branch.callback(self.step)
        type(trunk).join(trunk, branch)
        self.builder = device.create_graph_builder().begin_building()
        self.builder.embed(self.child.end_building())
        self.graph = self.builder.end_building().complete()

    def step(self):
        self.steps.append(len(vars(self)))


def test_cycle_through_a_callback_is_collected_after_its_launches(device, stream):
    steps, is_garbage = [], threading.Event()
    box = [Trainer(device, steps)]
    weakref.finalize(box[0], is_garbage.set)
    with ThreadPoolExecutor(1) as pool, held(stream):
        box[0].graph.launch(stream)
        box[0].graph.launch(stream)
        pool.submit(lambda: (box.clear(), gc.collect()))
        assert is_garbage.wait(30)
    gc.collect()
    assert steps == [4, 4]
    assert not [each for each in gc.get_objects() if type(each) is Trainer]


def test_update_exchanges_the_callbacks_that_a_graph_keeps(device, stream):
    steps, later_steps = [], []
    first, second = Trainer(device, steps), Trainer(device, later_steps)
    graph, alive = first.builder.complete(), [weakref.ref(first), weakref.ref(second)]
    with pytest.raises(Exception, match="UPDATE_FAILURE"):
        graph.update(device.create_graph_builder().begin_building().end_building())
    del first
    gc.collect()
    assert alive[0]()
    graph.update(second.builder)
    del second
    gc.collect()
    graph.launch(stream)
    stream.sync()
    assert (alive[0](), steps, later_steps) == (None, [], [4])


def test_callback_may_drop_its_own_graph(device, stream):
    box, calls, builder = [], [], device.create_graph_builder().begin_building()
    builder.callback(box.clear)
    builder.callback(lambda: calls.append(1))
    box.append(builder.end_building().complete())
    builder.close()
    with held(stream):
        box[0].launch(stream)
    stream.sync()
    assert (box, calls) == ([], [1])


@pytest.mark.parametrize(
    "make_view",
    [
        lambda buffer: StridedMemoryView.from_buffer(buffer, (2,), dtype=np.int32).view(dtype=np.float32),
        lambda buffer: StridedMemoryView.from_dlpack(buffer, -1),
    ],
)
def test_cycle_through_a_view_of_a_python_resource_is_collected(make_view):
    freed, survivors = [], []

    class Reviving(Wrapping):
        def __del__(self):
            survivors.append(self.view)

    for kind in (Wrapping, Reviving):
        resource = kind(freed)
        resource.view = make_view(resource.allocate(8))
        del resource
        gc.collect()
    assert freed == [8, 8]
    for use in (np.from_dlpack, repr, StridedMemoryView.view, lambda view: view.ptr, lambda view: view.dtype):
        with pytest.raises(RuntimeError, match="StridedMemoryView has been closed"):
            use(survivors[0])


def test_closed_objects_can_still_be_found_in_a_set(device, stream):
    for make in (lambda: device.allocate(4, stream=stream), device.create_stream):
        first, second = make(), make()
        both = {first, second}
        first.close()
        second.close()
        assert (first != second, first == first) == (True, True)
        both.remove(first)
        assert both == {second}


def test_sizes_are_never_clamped():
    assert (
        Buffer.from_handle(0, 2**63 - 1).size == LaunchConfig(1, None, 1, 2**63 - 1).shmem_size == 2**63 - 1
    )
    for size in (2**63, 2**64, 10**5000):
        with pytest.raises(ValueError, match="size is too large"):
            Buffer.from_handle(0, size)
        with pytest.raises(ValueError, match="shmem_size is too large"):
            LaunchConfig(grid=1, block=1, shmem_size=size)


def test_resource_is_initialised_exactly_once(device, stream):
    pool = DeviceMemoryResource.__new__(DeviceMemoryResource)
    with pytest.raises(RuntimeError, match="call its __init__"):
        pool.allocate(4, stream=stream)
    pool.__init__(0)
    with pytest.raises(RuntimeError, match="initialised only once"):
        pool.__init__(0)
    assert pool.allocate(4, stream=stream).size == 4
