"""The memory resources."""

from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import Closable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar, NoReturn, SupportsIndex

    from cupric._native import _AnyDevice, _AnyStream, _Fields
    from cupric._types import CUmemoryPool
    from cupric.core._classes.managed_buffer import ManagedBuffer
    from cupric.core._classes.memory_attributes import GraphMemoryResourceAttributes, MemoryPoolAttributes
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

    def _lacks(self, name: str) -> NoReturn:
        raise TypeError(
            f"{name} must be implemented by subclasses of MemoryResource, and {type(self).__name__} lacks it"
        )

    def allocate(self, size: int, *, stream: _AnyStream) -> c.Buffer:
        """Must give Buffer.from_handle(ptr, size, self, stream=stream)."""
        self._lacks("allocate")

    def deallocate(self, ptr: int, size: int, *, stream: c.Stream) -> None:
        """Is called when such a Buffer is closed or collected."""
        self._lacks("deallocate")

    @property
    def is_host_accessible(self) -> bool:
        self._lacks("is_host_accessible")

    @property
    def is_device_accessible(self) -> bool:
        self._lacks("is_device_accessible")

    @property
    def is_managed(self) -> bool:
        return False

    @property
    def device_id(self) -> int:
        self._lacks("device_id")


class _BuiltIn(MemoryResource):
    """Who can reach the memory is remembered, because a pool's buffers outlive its closing."""

    __slots__ = ("_access", "_device_id")
    _access: int  # 0 until it is opened; the C API is then asked, and raises
    _device_id: int

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        made._access = 0
        return made

    def _open(self, kind: int, settings: PoolSettings) -> None:
        c.memory_create(kind, self, **settings)
        place, number = c.memory_location(self)
        self._device_id = number if place == c.LOCATION_DEVICE else -1
        self._access = c.memory_access(self)

    allocate = c.MemoryResource.allocate

    def _free(self, ptr: SupportsIndex | None, size: int | None, stream: _AnyStream | None) -> None:
        if size is not None:
            c.check_size(size, "size")
        c.memory_free(self, ptr, stream)

    def deallocate(self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream) -> None:
        """Frees memory that no Buffer owns."""
        self._free(ptr, size, c.check_stream(stream))

    @property
    def is_host_accessible(self) -> bool:
        return (self._access or c.memory_access(self)) & c.ACCESS_HOST != 0

    @property
    def is_device_accessible(self) -> bool:
        return (self._access or c.memory_access(self)) & c.ACCESS_DEVICE != 0

    @property
    def is_managed(self) -> bool:
        return (self._access or c.memory_access(self)) & c.ACCESS_MANAGED != 0

    @property
    def device_id(self) -> int:
        """-1 for memory that is not a device's."""
        return self._device_id if self._access else c.memory_location(self)[1]


class MemoryPool(_BuiltIn, Closable):
    """The base of the resources that allocate in stream order. Closing one leaves its buffers valid."""

    __module__ = "cupric.core._memory"
    __slots__ = ()

    def _open_pool(self, kind: int, options: object, default: PoolSettings) -> None:
        """Options make a new pool. Without them it is the driver's current one."""
        if options is not None:
            from cupric.core._options import pool_settings

            default = default | pool_settings(kind, options)
        self._open(kind, default)

    @property
    def handle(self) -> CUmemoryPool:
        """Null once closed."""
        return c.memory_handle(self)

    @property
    def attributes(self) -> MemoryPoolAttributes:
        from cupric.core._classes.memory_attributes import MemoryPoolAttributes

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
        self._open_pool(c.MEMORY_DEVICE, options, _on_device(device_id))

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
        self._open_pool(c.MEMORY_PINNED, options, {})

    @property
    def numa_id(self) -> int:
        place, number = c.memory_location(self)
        return number if place == c.LOCATION_NUMA_NODE else -1


class ManagedMemoryResource(MemoryPool):
    """The current pool of managed memory, or with options a new one."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __init__(self, options: ManagedMemoryResourceOptions | _Fields | None = None) -> None:
        self._open_pool(c.MEMORY_MANAGED, options, {})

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


class _LegacyPinned(_BuiltIn):
    """It has no settings, so it is opened here, and a subclass need not call __init__."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        made._open(c.MEMORY_LEGACY_PINNED, {})
        return made


class LegacyPinnedMemoryResource(_LegacyPinned):
    """Pinned host memory that is ready at once. Freeing it blocks."""

    __module__ = "cupric.core"
    __slots__ = ()

    def __init__(self) -> None:
        pass

    def allocate(self, size: int, *, stream: _AnyStream | None = None) -> c.Buffer:
        return super().allocate(size, stream=stream)  # type: ignore[arg-type]

    def deallocate(self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream | None = None) -> None:
        """Frees memory that no Buffer owns."""
        self._free(ptr, size, stream)

    @property
    def device_id(self) -> int:
        raise RuntimeError("legacy pinned memory is not bound to any GPU")


class GraphMemoryResource(_BuiltIn):
    """Device memory that a graph allocates each time it runs."""

    __module__ = "cupric.core"
    __slots__ = ()
    _by_device: ClassVar[dict[int, GraphMemoryResource]] = {}

    def __new__(cls, device_id: _AnyDevice) -> GraphMemoryResource:
        made = super().__new__(cls)
        made._open(c.MEMORY_GRAPH, _on_device(device_id))
        return cls._by_device.setdefault(made.device_id, made)

    def trim(self) -> None:
        """Gives back the memory that no graph is using."""
        c.memory_trim(self)

    def close(self) -> None:
        """Does nothing, because each device has one such resource for all."""

    @property
    def attributes(self) -> GraphMemoryResourceAttributes:
        from cupric.core._classes.memory_attributes import GraphMemoryResourceAttributes

        return GraphMemoryResourceAttributes._of(self)
