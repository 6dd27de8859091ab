"""Views of other libraries' arrays, and operations on many buffers."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeVar

from cupric._native import Buffer, Device, Stream, StridedMemoryView
from cupric.core._classes.graph import GraphBuilder
from cupric.core._classes.managed_buffer import ManagedBuffer
from cupric.core._locations import Host, to_pair
from cupric.core._values import options_of, refuse_type
from cupric.core.typing import _Text

__all__ = [
    "CopyOptions",
    "MemcpyOverlapMode",
    "MemcpySrcAccessOrder",
    "StridedMemoryView",
    "args_viewable_as_strided_memory",
    "copy_batch",
    "discard_batch",
    "discard_prefetch_batch",
    "prefetch_batch",
]

_T = TypeVar("_T")
_Locations = Device | Host | Sequence[Device | Host]


@dataclass
class _Viewable:
    obj: object

    def view(self, stream_ptr: SupportsIndex | None = None) -> StridedMemoryView:
        return StridedMemoryView.from_any_interface(self.obj, stream_ptr)


def args_viewable_as_strided_memory(
    arg_indices: tuple[int, ...],
) -> Callable[[Callable[..., _T]], Callable[..., _T]]:
    """Makes a function receive those positional arguments as objects with a `view(stream_ptr)` method."""

    def decorate(function: Callable[..., _T]) -> Callable[..., _T]:
        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> _T:
            wrapped = list(args)
            for index in arg_indices:
                wrapped[index] = _Viewable(args[index])
            return function(*wrapped, **keywords)

        return call

    return decorate


class MemcpySrcAccessOrder(_Text):
    STREAM = "stream"
    DURING_API_CALL = "during_api_call"
    ANY = "any"


class MemcpyOverlapMode(_Text):
    DEFAULT = "default"
    PREFER_OVERLAP_WITH_COMPUTE = "prefer_overlap_with_compute"


@dataclass(frozen=True)
class CopyOptions:
    """With "during_api_call" a copy blocks, so that its source can be reused. Hints are unused."""

    src_access_order: MemcpySrcAccessOrder | str = "stream"
    src_location_hint: Device | Host | None = None
    dst_location_hint: Device | Host | None = None
    overlap_mode: MemcpyOverlapMode | str = "default"

    def __post_init__(self) -> None:
        object.__setattr__(self, "src_access_order", MemcpySrcAccessOrder(self.src_access_order))
        object.__setattr__(self, "overlap_mode", MemcpyOverlapMode(self.overlap_mode))


def _copy_must_wait(given: object) -> bool:
    options = options_of(CopyOptions, given)
    for name in ("src_location_hint", "dst_location_hint"):
        if not isinstance(getattr(options, name), Device | Host | None):
            refuse_type(name, "a Device or a Host", getattr(options, name))
    return options.src_access_order == MemcpySrcAccessOrder.DURING_API_CALL


# A batch is checked as a whole before any of it is queued.


def _buffers(given: Sequence[Buffer], name: str) -> list[Buffer]:
    if not isinstance(given, Sequence) or not all(isinstance(each, Buffer) for each in given):
        raise TypeError(f"{name} must be a sequence of Buffer objects")
    if not given:
        raise ValueError(f"{name} is empty")
    if any(each.is_closed for each in given):
        raise RuntimeError(f"one of {name} has been closed")
    return list(given)


def _one_each(given: Any, count: int, name: str) -> list[Any]:
    values = list(given) if isinstance(given, Sequence) else [given] * count
    if len(values) != count:
        raise ValueError(f"there are {len(values)} {name} for {count} buffers")
    return values


def _managed(given: Sequence[Buffer]) -> list[ManagedBuffer]:
    if not all(each.is_managed for each in _buffers(given, "buffers")):
        raise ValueError("one of buffers is not managed memory")
    return [
        each
        if isinstance(each, ManagedBuffer)
        else ManagedBuffer.from_handle(each.handle, each.size, owner=each)
        for each in given
    ]


def _moves(buffers: Sequence[Buffer], locations: _Locations) -> list[tuple[ManagedBuffer, Device | Host]]:
    managed = _managed(buffers)
    places = _one_each(locations, len(managed), "locations")
    for place in places:
        to_pair(place)
    return list(zip(managed, places, strict=True))


def copy_batch(
    stream: Stream,
    srcs: Sequence[Buffer],
    dsts: Sequence[Buffer],
    *,
    options: CopyOptions | Sequence[CopyOptions] | None = None,
) -> None:
    """Queues a copy from each of `srcs` to its place in `dsts`."""
    sources = _buffers(srcs, "srcs")
    targets = _one_each(_buffers(dsts, "dsts"), len(sources), "dsts")
    copies = list(zip(sources, targets, _one_each(options, len(sources), "options"), strict=True))
    for index, (source, target, chosen) in enumerate(copies):
        if source.size != target.size:
            raise ValueError(f"buffer sizes mismatch at index {index}: {source.size} and {target.size} bytes")
        if not isinstance(chosen, CopyOptions | None):
            raise TypeError(f"options must be CopyOptions, not {type(chosen).__name__}")
    for source, target, chosen in copies:
        source.copy_to(target, stream=stream, options=chosen)


def prefetch_batch(stream: Stream | GraphBuilder, buffers: Sequence[Buffer], locations: _Locations) -> None:
    """Queues a move of managed buffers, to one location or to one for each."""
    for buffer, place in _moves(buffers, locations):
        buffer.prefetch(place, stream=stream)


def discard_batch(stream: Stream | GraphBuilder, buffers: Sequence[Buffer]) -> None:
    """Queues the loss of the contents of managed buffers."""
    for buffer in _managed(buffers):
        buffer.discard(stream=stream)


def discard_prefetch_batch(
    stream: Stream | GraphBuilder, buffers: Sequence[Buffer], locations: _Locations
) -> None:
    """Queues both."""
    for buffer, place in _moves(buffers, locations):
        buffer.discard_prefetch(place, stream=stream)
