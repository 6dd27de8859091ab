"""One right call of everything in cuda.core and cupric.io that takes an argument."""

import ctypes
import functools
import sys
from functools import cached_property
from types import SimpleNamespace

import numpy as np
from cupric import core, io
from cupric.core import graph, utils
from cupric.core.utils import StridedMemoryView as View

PTX = b".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u32 n) { ret; }\n"
# One stream for everything, so that work stays in order whichever objects are used together.
ONLY_STREAM = core.Device().create_stream(options={"nonblocking": False})
NOTHING = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)


class Things:
    """An instance of each class, made when it is first needed."""

    device = cached_property(lambda t: core.Device(0))
    properties = cached_property(lambda t: t.device.properties)
    context = cached_property(lambda t: t.device.context)
    stream = cached_property(lambda t: t.device.create_stream(ONLY_STREAM))
    event = cached_property(lambda t: t.stream.record(options={"timing_enabled": True}))
    resource = cached_property(lambda t: core.MemoryResource())
    pool = cached_property(lambda t: core.DeviceMemoryResource(0, {}))
    pool_attributes = cached_property(lambda t: t.pool.attributes)
    pinned_pool = cached_property(lambda t: core.PinnedMemoryResource())
    managed_pool = cached_property(lambda t: core.ManagedMemoryResource())
    legacy_pinned = cached_property(lambda t: core.LegacyPinnedMemoryResource())
    graph_memory = cached_property(lambda t: core.GraphMemoryResource(0))
    graph_attributes = cached_property(lambda t: t.graph_memory.attributes)
    buffer = cached_property(lambda t: t.pool.allocate(8, stream=t.stream))
    other_buffer = cached_property(lambda t: t.pool.allocate(8, stream=t.stream))
    managed = cached_property(lambda t: t.managed_pool.allocate(8, stream=t.stream))
    view = cached_property(lambda t: View.from_buffer(t.buffer, (2,), dtype="int32"))
    program = cached_property(lambda t: core.Program(PTX, "ptx"))
    code = cached_property(lambda t: core.ObjectCode.from_ptx(PTX))
    linker = cached_property(lambda t: core.Linker(t.code))
    kernel = cached_property(lambda t: t.code.get_kernel("k"))
    attributes = cached_property(lambda t: t.kernel.attributes)
    occupancy = cached_property(lambda t: t.kernel.occupancy)
    config = cached_property(lambda t: core.LaunchConfig(grid=1, block=1))
    builder = cached_property(lambda t: t.stream.create_graph_builder())
    building = cached_property(lambda t: t.device.create_graph_builder().begin_building())
    built = cached_property(lambda t: t.stream.create_graph_builder().begin_building().end_building())
    graph = cached_property(lambda t: t.built.complete())
    host = cached_property(lambda t: core.Host())


NAMES = [name for name, value in vars(Things).items() if isinstance(value, cached_property)]


def call(function, **arguments):
    return function, arguments


def _positional(function, *before):
    return functools.wraps(function)(lambda **named: function(*before, *named.values()))


def _resource_calls(name):
    def stream(t):
        return t.building if name == "graph_memory" else t.stream

    yield lambda t: call(getattr(t, name).allocate, size=8, stream=stream(t))
    yield lambda t: call(getattr(t, name).deallocate, ptr=0, size=8, stream=stream(t))


def _from_interface(t):
    def from_cuda_array_interface(**fields):
        return View.from_cuda_array_interface(SimpleNamespace(__cuda_array_interface__=fields), -1)

    fields = {"shape": (2,), "typestr": "<i4", "data": (t.buffer.handle, False), "strides": (4,)}
    return from_cuda_array_interface, fields | {"descr": [("", "<i4")], "stream": 1, "mask": None}


def _cuda_array(t):
    return SimpleNamespace(__cuda_array_interface__=_from_interface(t)[1])


def _code_call(name):
    return lambda t: call(getattr(core.ObjectCode, name), module=PTX, name="its", symbol_mapping={})


CALLS = [
    lambda t: call(core.Device, device_id=0),
    lambda t: call(t.device.set_current, ctx=t.context),
    lambda t: call(t.device.can_access_peer, peer=0),
    lambda t: call(t.device.create_stream, obj=t.stream),
    lambda t: call(t.device.create_stream, options=core.StreamOptions()),
    lambda t: call(t.device.create_event, options=core.EventOptions()),
    lambda t: call(t.device.allocate, size=8, stream=t.stream),
    lambda t: call(core.Host, numa_id=0, is_numa_current=False),
    lambda t: call(core.Stream.from_handle, handle=int(t.stream.handle)),
    lambda t: call(t.stream.record, event=t.event),
    lambda t: call(t.stream.record, options=core.EventOptions()),
    lambda t: call(t.stream.wait, event_or_stream=t.event),
    lambda t: call(core.Buffer.from_handle, ptr=4096, size=8, owner=..., stream=t.stream),
    lambda t: call(core.Buffer.from_handle, ptr=0, size=0, mr=t.pool),
    lambda t: call(t.buffer.close, stream=t.stream),
    lambda t: call(t.buffer.set_deallocation_stream, stream=t.stream),
    lambda t: call(t.buffer.fill, value=b"ab", stream=t.stream),
    lambda t: call(t.buffer.copy_from, src=t.other_buffer, stream=t.stream, options=utils.CopyOptions()),
    lambda t: call(t.buffer.copy_to, dst=t.other_buffer, stream=t.stream, options=utils.CopyOptions()),
    lambda t: call(t.buffer.__dlpack__, stream=1, max_version=(1, 0), dl_device=(2, 0), copy=False),
    lambda t: call(t.managed.prefetch, location=t.host, stream=t.stream),
    lambda t: call(t.managed.discard, stream=t.stream),
    lambda t: call(t.managed.discard_prefetch, location=t.host, stream=t.stream),
    lambda t: call(core.DeviceMemoryResource, device_id=0, options=core.DeviceMemoryResourceOptions()),
    lambda t: call(core.PinnedMemoryResource, options=core.PinnedMemoryResourceOptions()),
    lambda t: call(core.ManagedMemoryResource, options=core.ManagedMemoryResourceOptions()),
    lambda t: call(core.GraphMemoryResource, device_id=0),
    *(each for name in ("pool", "legacy_pinned", "graph_memory") for each in _resource_calls(name)),
    lambda t: call(core.Program, code="", code_type="c++", options=core.ProgramOptions()),
    lambda t: call(core.Program, code=PTX, code_type="ptx"),
    lambda t: call(t.program.compile, target_type="cubin", name_expressions=(), logs=sys.stderr, cache=None),
    lambda t: call(_positional(core.Linker), object_codes=t.code),
    lambda t: call(functools.partial(core.Linker, t.code), options=core.LinkerOptions()),
    lambda t: call(t.linker.link, target_type="cubin"),
    *(_code_call(name) for name in vars(core.ObjectCode) if name.startswith("from_")),
    lambda t: call(t.code.get_kernel, name="k"),
    lambda t: call(core.ProgramOptions().as_bytes, backend="nvrtc", target_type=...),
    lambda t: call(core.LinkerOptions().as_bytes, backend="nvjitlink"),
    lambda t: call(core.Kernel.from_handle, handle=int(t.kernel.handle), mod=t.code),
    lambda t: call(_positional(t.attributes.__getitem__), device_id=0),
    lambda t: call(
        t.occupancy.max_active_blocks_per_multiprocessor, block_size=32, dynamic_shared_memory_size=0
    ),
    lambda t: call(t.occupancy.max_potential_block_size, dynamic_shared_memory_needed=0, block_size_limit=0),
    lambda t: call(
        t.occupancy.available_dynamic_shared_memory_per_block, num_blocks_per_multiprocessor=1, block_size=32
    ),
    lambda t: call(t.occupancy.max_potential_cluster_size, config=t.config, stream=t.stream),
    lambda t: call(t.occupancy.max_active_clusters, config=core.LaunchConfig(1, 1, 1), stream=t.stream),
    lambda t: call(
        core.LaunchConfig,
        grid=1,
        cluster=1,
        block=1,
        shmem_size=0,
        is_cooperative=False,
        programmatic_stream_serialization=False,
    ),
    lambda t: call(
        _positional(core.launch), stream=t.stream, config=t.config, kernel=t.kernel, kernel_args=np.int32(1)
    ),
    lambda t: call(t.device.create_graph_builder().begin_building, mode="relaxed"),
    lambda t: call(t.built.complete, options=graph.GraphCompleteOptions()),
    lambda t: call(t.built.debug_dot_print, path="graph.dot", options=graph.GraphDebugPrintOptions()),
    lambda t: call(t.building.split, count=2),
    lambda t: call(_positional(graph.GraphBuilder.join, t.building), graph_builders=t.building.split(2)[1]),
    lambda t: call(t.building.embed, child=t.built),
    lambda t: call(t.building.callback, fn=len),
    lambda t: call(functools.partial(t.building.callback, NOTHING), user_data=b"ab"),
    lambda t: call(t.graph.launch, stream=t.stream),
    lambda t: call(t.graph.upload, stream=t.stream),
    lambda t: call(t.graph.update, source=t.built),
    lambda t: call(View, obj=t.buffer, stream_ptr=-1),
    lambda t: call(View.from_dlpack, obj=t.buffer, stream_ptr=-1),
    lambda t: call(View.from_any_interface, obj=t.buffer, stream_ptr=-1),
    lambda t: call(View.from_cuda_array_interface, obj=_cuda_array(t), stream_ptr=-1),
    lambda t: call(View.from_array_interface, obj=np.zeros(2)),
    _from_interface,
    lambda t: call(
        View.from_buffer, buffer=t.buffer, shape=(2,), strides=(1,), itemsize=4, is_readonly=False
    ),
    lambda t: call(View.from_buffer, buffer=t.buffer, shape=(2,), dtype=np.dtype("int32")),
    lambda t: call(t.view.view, layout=t.view._layout, dtype=np.dtype("float32")),
    lambda t: call(t.view.__dlpack__, stream=1, max_version=(1, 0), dl_device=(2, 0), copy=False),
    lambda t: call(utils.copy_batch, stream=t.stream, srcs=[t.buffer], dsts=[t.other_buffer], options=[None]),
    lambda t: call(utils.prefetch_batch, stream=t.stream, buffers=[t.managed], locations=[t.host]),
    lambda t: call(utils.discard_batch, stream=t.stream, buffers=[t.managed]),
    lambda t: call(utils.discard_prefetch_batch, stream=t.stream, buffers=[t.managed], locations=[t.host]),
    lambda t: call(utils.args_viewable_as_strided_memory, arg_indices=...),
    lambda t: call(io.write, path="data", source=bytes(1024), offset=0, stream=t.stream, flush=False),
    lambda t: call(io.write, path="data", source=bytes(1024), ranges=[(0, 1024)]),
    lambda t: call(io.read, path="data", into=t.buffer, offset=0, stream=t.stream),
    lambda t: call(io.read, path="data", ranges=[(0, 8)]),
]
