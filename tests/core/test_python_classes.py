"""The classes that are written in Python, where that could show: subclasses, pickling, signals and exit."""

import pickle
import signal
import weakref
from unittest import mock

import pytest
from cuda.core import (
    DeviceMemoryResource,
    GraphMemoryResource,
    LegacyPinnedMemoryResource,
    MemoryResource,
    Program,
)
from cupric import _native

from tests.core.helpers import START
from tests.support import python, run


@pytest.mark.parametrize("base", [MemoryResource, DeviceMemoryResource, LegacyPinnedMemoryResource])
def test_private_names_are_left_to_subclasses(base):
    assert [name for name in dir(base) if name.startswith("_") and not name.startswith("__")] == []


def test_resources_can_be_mixed_with_other_classes(device, stream):
    class Slotted(MemoryResource):
        __slots__ = ("label",)

    class Counting:
        def __init__(self, start):
            self.count = start

    class Pool(Slotted, DeviceMemoryResource):
        pass

    class Pinned(LegacyPinnedMemoryResource, Counting):
        pass

    assert Pool(device).allocate(4, stream=stream).size == 4
    assert (Pinned(3).count, Pinned(3).allocate(4).size) == (3, 4)


def test_subclass_does_not_replace_the_shared_graph_memory(device):
    class Mine(GraphMemoryResource):
        pass

    assert (type(Mine(device)), type(GraphMemoryResource(device))) == (Mine, GraphMemoryResource)


def test_device_allocates_through_a_patched_resource(device, stream):
    with mock.patch.object(DeviceMemoryResource, "allocate", return_value="patched"):
        assert device.allocate(4, stream=stream) == "patched"


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_what_cannot_be_pickled_says_so(device, stream, protocol):
    builder = device.create_graph_builder()
    for each in (
        stream,
        stream.record(),
        device.context,
        device.memory_resource,
        Program("", "c++"),
        builder,
    ):
        with pytest.raises(TypeError, match=f"cannot pickle '.*{type(each).__name__}' object"):
            pickle.dumps(each, protocol)


def capture_with_callback(device):
    def callback():
        pass

    builder = device.create_graph_builder().begin_building()
    builder.callback(callback)
    return builder, weakref.ref(callback)


def test_refused_update_or_embedding_keeps_no_callback(device):
    graph = capture_with_callback(device)[0].end_building().complete()
    parent = device.create_graph_builder().begin_building()
    unfinished, callback = capture_with_callback(device)
    for use in (graph.update, parent.embed):
        with pytest.raises(RuntimeError, match="has not finished building"):
            use(unfinished)
    unfinished.close()
    assert not callback()


def test_update_that_a_signal_interrupts_keeps_the_new_callback(device, monkeypatch):
    def handler(number, frame):
        raise RuntimeError("too late")

    def update_then_signal(graph, source, update=_native.graph_update):
        update(graph, source)
        signal.raise_signal(signal.SIGUSR1)

    graph = capture_with_callback(device)[0].end_building().complete()
    later, callback = capture_with_callback(device)
    monkeypatch.setattr(_native, "graph_update", update_then_signal)
    before = signal.signal(signal.SIGUSR1, handler)
    try:
        with pytest.raises(RuntimeError, match="too late"):
            graph.update(later.end_building())
    finally:
        signal.signal(signal.SIGUSR1, before)
    later.close()
    assert callback()


def test_finalizer_at_exit_may_be_the_first_to_use_a_class():
    code = """
        class Last:
            def __del__(self, device=device, stream=stream, kernel=kernel, buffer=buffer):
                device.set_current(stream.context)
                print(device.properties.warp_size, kernel.attributes.max_threads_per_block)
                print(buffer.memory_resource.attributes.used_mem_current > 0)

        last = Last()
    """
    done = run(python(START + code))
    assert (done.stdout.split(), done.stderr) == (["32", "1024", "True"], "")


def test_buffer_may_outlive_the_modules():
    code = """
        import sys
        sys.buffer = core.Buffer.from_handle(0, 0, mr=device.memory_resource)
        sys.kept_modules = list(sys.modules.values())
    """
    done = run(python(START + code))
    assert (done.returncode, done.stderr) == (0, "")
