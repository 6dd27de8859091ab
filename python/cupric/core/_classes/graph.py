"""Capturing a stream's work, and the graph that results.

The C objects refer to callbacks without owning them, so that the collector can see the references. A builder
and a graph retain theirs, from before the C object can call them until it has been released.
"""

from __future__ import annotations

import sys
from _thread import allocate_lock

from cupric import _native as c
from cupric.core._classes import Closable, NotConstructible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from collections.abc import Callable
    from typing import Any, Literal

    from _typeshed import StrOrBytesPath
    from cupric._native import _Fields
    from cupric._types import CUgraphExec, _Memory
    from cupric.core.graph import GraphCompleteOptions, GraphDebugPrintOptions

_MODES = {b"relaxed": c.CAPTURE_RELAXED, b"thread_local": c.CAPTURE_THREAD_LOCAL, b"global": c.CAPTURE_GLOBAL}


class _Retained:
    """What a builder's C object needs."""

    __slots__ = ("callbacks", "stream", "stream_owner")

    def __init__(self, stream: c.Stream, stream_owner: object, callbacks: dict[int, object]) -> None:
        self.stream = stream
        self.stream_owner = stream_owner  # of a foreign stream; `stream` drops it if a program closes that
        self.callbacks = callbacks  # by their ids; its branches and its graphs share the dict


class GraphBuilder(NotConstructible, c.GraphBuilder, Closable):
    """Device.create_graph_builder() gives a stream whose work is captured."""

    __module__ = "cupric.core.graph"
    __slots__ = ()

    def begin_building(
        self, mode: Literal["relaxed", "thread_local", "global"] | None = "relaxed"
    ) -> GraphBuilder:
        """From now on, work given to the builder is recorded and does not run. Returns the builder."""
        number = c.CAPTURE_RELAXED if mode is None else _MODES.get(c.check_text(mode, "mode"))
        if number is None:
            raise ValueError(
                f"Unsupported build mode {mode!r}; it must be 'relaxed', 'thread_local' or 'global'"
            )
        c.builder_begin(self, number)
        return self

    def end_building(self) -> GraphBuilder:
        """Ends the capture for good. Returns the builder."""
        c.builder_end(self)
        return self

    def complete(self, options: GraphCompleteOptions | _Fields | None = None) -> Graph:
        """A Graph of the finished capture."""
        flags, upload_stream = 0, None
        if options is not None:
            from cupric.core.graph import _completion_settings

            flags, upload_stream = _completion_settings(options)
        callbacks, graph = _retained(self).callbacks, Graph.__new__(Graph)
        graph._updating = allocate_lock()
        c.graph_create(self, graph, flags=flags, upload_stream=upload_stream)
        c.retain(graph, _by_id(callbacks))
        return graph

    def debug_dot_print(
        self, path: StrOrBytesPath, options: GraphDebugPrintOptions | _Fields | None = None
    ) -> None:
        """Writes the finished capture as a DOT file."""
        flags = 0
        if options is not None:
            from cupric.core.graph import _print_flags

            flags = _print_flags(options)
        c.builder_print(self, path, flags)

    def split(self, count: int) -> tuple[GraphBuilder, ...]:
        """This builder and count - 1 new ones, for branches that may run at once."""
        if (count := c.check_int(count, "count")) < 2:
            raise ValueError(f"a graph builder splits into two or more, not {count}")
        with c.Hold(self) as trunk:
            branches = [self]
            for _ in range(count - 1):
                branches.append(branch := GraphBuilder.__new__(GraphBuilder))
                c.builder_split(trunk, branch)
                c.retain(branch, _Retained(c.builder_stream(branch), None, _retained(trunk).callbacks))
        return tuple(branches)

    @classmethod
    def join(cls, /, *graph_builders: GraphBuilder) -> GraphBuilder:
        """Returns the one that goes on after all, and closes the others."""
        root = None
        for each in graph_builders:
            if not isinstance(each, GraphBuilder):
                raise TypeError(f"only GraphBuilder objects can be joined, not {type(each).__name__}")
            if not each.is_join_required or root is None:
                root = each
        if root is None or len(graph_builders) < 2:
            raise ValueError("joining takes at least two graph builders")
        # None is closed until all are joined, so that the program can recover from a failure.
        others = [each for each in graph_builders if each is not root]
        for each in others:
            c.builder_join(root, each)
        for each in others:
            each.close()
        return root

    def embed(self, child: GraphBuilder) -> None:
        """Records a copy of another builder's finished capture."""
        ours, theirs = _retained(self).callbacks, _callbacks_of(child, "child")
        try:
            c.builder_embed(self, child)
        except BaseException as error:
            if _is_from_the_call(error):
                theirs = {}
            raise
        finally:
            ours |= _by_id(theirs) or {}

    def callback(self, fn: Callable[..., object], *, user_data: int | _Memory | None = None) -> None:
        """Records a call of a Python or ctypes function, which must not use CUDA."""
        callbacks, address = _retained(self).callbacks, _ctypes_address(fn)
        if not callable(fn):
            raise TypeError(f"a callback must be callable, not {type(fn).__name__}")
        if user_data is not None and not address:
            raise ValueError("user_data is only for ctypes functions")
        c.builder_add_callback(self, fn, address, _address_or_copy(user_data), callbacks)

    def __cuda_stream__(self) -> tuple[int, int]:
        """The protocol's version, 0, and the stream's address."""
        return c.builder_stream(self).__cuda_stream__()

    @property
    def stream(self) -> c.Stream:
        return _retained(self).stream

    @property
    def is_building(self) -> bool:
        with c.Hold(self) as builder:  # for the owner of a foreign stream
            return c.stream_is_capturing(c.builder_stream(builder))

    @property
    def is_join_required(self) -> bool:
        return c.builder_is_branch(self)


class Graph(NotConstructible, c.Graph, Closable):
    """GraphBuilder.complete() gives captured work that can be launched again and again."""

    __module__ = "cupric.core.graph"
    __slots__ = ("_updating",)
    _updating: LockType

    def upload(self, stream: c.Stream) -> None:
        """Queues the set-up that the first launch would otherwise do."""
        c.graph_upload(self, stream)

    def update(self, source: GraphBuilder) -> None:
        """Takes the parameters of another finished capture of the same shape."""
        with c.Hold(self) as graph, self._updating:
            earlier, callbacks = c.retained(graph), _callbacks_of(source, "source")
            c.retain(graph, (earlier, callbacks))
            try:
                c.graph_update(graph, source)
            except BaseException as error:
                if _is_from_the_call(error):
                    c.retain(graph, earlier)
                raise
            c.retain(graph, _by_id(callbacks))

    @property
    def handle(self) -> CUgraphExec:
        """Null once closed."""
        return c.graph_handle(self)


def create_builder(stream: c.Stream, stream_owner: object) -> GraphBuilder:
    made = GraphBuilder.__new__(GraphBuilder)
    c.builder_create(stream, made)
    c.retain(made, _Retained(stream, stream_owner, {}))
    return made


def _retained(builder: GraphBuilder | c.Hold[GraphBuilder]) -> _Retained:
    """Raises if the builder has been closed."""
    retained: _Retained = c.retained(builder)
    return retained


def _is_from_the_call(error: BaseException) -> bool:
    """Whether a C function raised it, and not a signal's handler after the call had succeeded."""
    return isinstance(error, Exception) and not (error.__traceback__ and error.__traceback__.tb_next)


def _by_id(callbacks: dict[int, object]) -> dict[int, object] | None:
    return {id(callbacks): callbacks} if callbacks else None


def _callbacks_of(builder: object, argument: str) -> dict[int, object]:
    if not isinstance(builder, GraphBuilder):
        raise TypeError(f"{argument} must be a GraphBuilder, not {type(builder).__name__}")
    return _retained(builder).callbacks


def _ctypes_address(function: Any) -> int:
    """0 for anything but a ctypes function."""
    ctypes = sys.modules.get("ctypes")
    if not ctypes or not isinstance(function, ctypes._CFuncPtr):
        return 0
    if function.restype is not None or tuple(function.argtypes or ()) != (ctypes.c_void_p,):
        raise TypeError("a ctypes callback must have the prototype CUhostFn: CFUNCTYPE(None, c_void_p)")
    if not (address := ctypes.cast(function, ctypes.c_void_p).value):
        raise ValueError("the callback is a null pointer")
    return int(address)


def _address_or_copy(user_data: object) -> object:
    """A NumPy array has __index__ too, and is copied."""
    if user_data is None or (hasattr(user_data, "__index__") and not hasattr(user_data, "__len__")):
        return user_data
    if (data := c.check_bytes(user_data, "user_data")) is None:
        raise TypeError(f"user_data must be an address or bytes-like, not {type(user_data).__name__}")
    return bytearray(data)
