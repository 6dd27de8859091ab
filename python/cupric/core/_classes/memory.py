"""The memory resources. Programs subclass them, so their helpers are functions and not methods."""

from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import Closable
from cupric.core._classes.memory_attributes import GraphMemoryResourceAttributes, MemoryPoolAttributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn, SupportsIndex

    from cupric._native import _AnyDevice, _AnyStream, _Fields
    from cupric._types import CUmemoryPool
    from cupric.core._classes.managed_buffer import ManagedBuffer
    from cupric.core._locations import PeerAccess
    from cupric.core._options import (
        DeviceMemoryResourceOptions,
        ManagedMemoryResourceOptions,
        PinnedMemoryResourceOptions,
        PoolSettings,
    )
    from cupric.core.typing import ManagedMemoryLocationType
    from typing_extensions import Self


class MemoryResource(c.MemoryResource):
    """The base of everything that allocates buffers."""

    __module__ = "cupric.core"
    __slots__ = ()

    def allocate(self, size: int, *, stream: _AnyStream) -> c.Buffer:
        """Must give Buffer.from_handle(ptr, size, self, stream=stream)."""
        _lacks(self, "allocate")

    def deallocate(self, ptr: int, size: int, *, stream: c.Stream) -> None:  # type: ignore[override]
        """Is called when such a Buffer is closed or collected."""
        _lacks(self, "deallocate")

    @property
    def is_host_accessible(self) -> bool:
        _lacks(self, "is_host_accessible")

    @property
    def is_device_accessible(self) -> bool:
        _lacks(self, "is_device_accessible")

    @property
    def is_managed(self) -> bool:
        return False

    @property
    def device_id(self) -> int:
        _lacks(self, "device_id")


def _lacks(resource: MemoryResource, name: str) -> NoReturn:
    raise TypeError(
        f"{name} must be implemented by subclasses of MemoryResource, and {type(resource).__name__} lacks it"
    )


def _open(resource: MemoryResource, kind: int, settings: PoolSettings, options: object = None) -> None:
    """Options make a new pool. Without them, a pool is the driver's current one."""
    if options is not None:
        from cupric.core._options import pool_settings

        settings = settings | pool_settings(kind, options)
    c.memory_create(kind, resource, **settings)
    c.resource_ready(resource)


class _BuiltIn(MemoryResource):
    """Takes back from the C base what MemoryResource leaves to subclasses."""

    __slots__ = ()

    allocate = c.MemoryResource.allocate
    deallocate = c.MemoryResource.deallocate
    if not TYPE_CHECKING:
        is_host_accessible = c.MemoryResource.is_host_accessible
        is_device_accessible = c.MemoryResource.is_device_accessible
        is_managed = c.MemoryResource.is_managed
        device_id = c.MemoryResource.device_id


class MemoryPool(_BuiltIn, Closable):
    """The base of the resources that allocate in stream order. Closing one leaves its buffers valid."""

    __module__ = "cupric.core._memory"
    __slots__ = ()

    @property
    def handle(self) -> CUmemoryPool:
        """Null once closed."""
        return c.memory_handle(self)

    @property
    def attributes(self) -> MemoryPoolAttributes:
        return MemoryPoolAttributes._of(self)

    @property
    def is_handle_owned(self) -> bool:
        return c.memory_flags(self) & c.MEMORY_OWN_POOL != 0

    @property
    def is_ipc_enabled(self) -> bool:
        with c.Hold(self):  # raises if it has been closed
            return False


def _on_device(device: _AnyDevice) -> PoolSettings:
    return {"location": (c.LOCATION_DEVICE, c.Device(device).device_id)}


class DeviceMemoryResource(MemoryPool):
    """The device's current pool, or with options a new one."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __init__(
        self, device_id: _AnyDevice, options: DeviceMemoryResourceOptions | _Fields | None = None
    ) -> None:
        _open(self, c.MEMORY_DEVICE, _on_device(device_id), options)

    @property
    def peer_accessible_by(self) -> PeerAccess:
        """A live set of the other devices that may use the memory."""
        from cupric.core._locations import PeerAccess

        with c.Hold(self):  # raises if it has been closed
            return PeerAccess(self, self.device_id)

    @peer_accessible_by.setter
    def peer_accessible_by(self, value: Iterable[_AnyDevice]) -> None:
        self.peer_accessible_by._assign(c.check_items(value, "peer_accessible_by"))


class PinnedMemoryResource(MemoryPool):
    """The current pool of pinned host memory, or with options a new one."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __init__(self, options: PinnedMemoryResourceOptions | _Fields | None = None) -> None:
        _open(self, c.MEMORY_PINNED, {}, options)

    @property
    def numa_id(self) -> int:
        place, number = c.memory_location(self)
        return number if place == c.LOCATION_NUMA_NODE else -1


class ManagedMemoryResource(MemoryPool):
    """The current pool of managed memory, or with options a new one."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __init__(self, options: ManagedMemoryResourceOptions | _Fields | None = None) -> None:
        _open(self, c.MEMORY_MANAGED, {}, options)

    if TYPE_CHECKING:

        def allocate(self, size: int, *, stream: _AnyStream) -> ManagedBuffer: ...

    @property
    def preferred_location(self) -> tuple[ManagedMemoryLocationType, int | None] | None:
        from cupric.core.typing import ManagedMemoryLocationType as Type

        place, number = c.memory_location(self)
        return {
            c.LOCATION_DEVICE: (Type.DEVICE, number),
            c.LOCATION_HOST: (Type.HOST, None),
            c.LOCATION_NUMA_NODE: (Type.HOST_NUMA, number),
        }.get(place)


class LegacyPinnedMemoryResource(_BuiltIn):
    """Pinned host memory that is ready at once. Freeing it blocks."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """It has no settings, so a subclass need not call an __init__. Any arguments are the subclass's."""
        if cls is LegacyPinnedMemoryResource and (args or kwargs):
            raise TypeError("LegacyPinnedMemoryResource() takes no arguments")
        made = super().__new__(cls)
        _open(made, c.MEMORY_LEGACY_PINNED, {})
        return made

    def allocate(self, size: int, *, stream: _AnyStream | None = None) -> c.Buffer:
        return super().allocate(size, stream=stream)  # type: ignore[arg-type]

    def deallocate(self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream | None = None) -> None:
        """Frees memory that no Buffer owns."""
        super().deallocate(ptr, size, stream=stream)  # type: ignore[arg-type]

    @property
    def device_id(self) -> int:
        raise RuntimeError("legacy pinned memory is not bound to any GPU")


_graph_memories: dict[tuple[type, int], GraphMemoryResource] = {}


class GraphMemoryResource(_BuiltIn):
    """Device memory that a graph allocates each time it runs."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __new__(cls, device_id: _AnyDevice) -> GraphMemoryResource:
        made = super().__new__(cls)
        _open(made, c.MEMORY_GRAPH, _on_device(device_id))
        return _graph_memories.setdefault((cls, made.device_id), made)

    def trim(self) -> None:
        """Gives back the memory that no graph is using."""
        c.memory_trim(self)

    def close(self) -> None:
        """Does nothing, because each device has one such resource for all."""

    @property
    def attributes(self) -> GraphMemoryResourceAttributes:
        return GraphMemoryResourceAttributes._of(self)
