"""The small option classes. Each `_settings` method gives what the extension passes on to C."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cupric._native import Device
from cupric.core._nvidia_pickles import set_state
from cupric.core._values import integer, refuse_type, switch

if TYPE_CHECKING:
    from cupric.core.typing import ManagedMemoryLocationType

# As in cupric/memory.h.
ANY, DEVICE, HOST, NUMA_NODE, NEAREST_NUMA_NODE = range(5)
_OWN_POOL = 1


def _refuse_ipc(is_enabled: bool | None) -> None:
    if switch("ipc_enabled", is_enabled):
        raise NotImplementedError("Cupric has no IPC, so ipc_enabled must be False")


def _int(name: str, value: int | None) -> int:
    return 0 if value is None else integer(name, value)


def _pool_size(max_size: int) -> int:
    return integer("max_size", max_size, 0, 2**63)


@dataclass
class StreamOptions:
    """A non-blocking stream does not take turns with the default stream. Lower priorities run first."""

    nonblocking: bool = True
    priority: int | None = None

    __setstate__ = set_state

    def _settings(self) -> tuple[int, int]:
        if self.nonblocking is None:
            refuse_type("nonblocking", "a bool", None)
        return _int("priority", self.priority), not switch("nonblocking", self.nonblocking)


@dataclass
class EventOptions:
    """With `blocking_sync`, a thread that waits for the event sleeps instead of spinning."""

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False

    __setstate__ = set_state

    def _settings(self) -> int:
        _refuse_ipc(self.ipc_enabled)
        return (
            switch("timing_enabled", self.timing_enabled) | switch("blocking_sync", self.blocking_sync) << 1
        )


@dataclass
class DeviceMemoryResourceOptions:
    """A `max_size` of 0 leaves the limit to the driver."""

    ipc_enabled: bool = False
    max_size: int = 0

    __setstate__ = set_state

    def _settings(self) -> tuple[int, int]:
        _refuse_ipc(self.ipc_enabled)
        return _OWN_POOL, _pool_size(self.max_size)


@dataclass
class PinnedMemoryResourceOptions:
    """A `max_size` of 0 leaves the limit to the driver, and no `numa_id` leaves the node to the system."""

    ipc_enabled: bool = False
    max_size: int = 0
    numa_id: int | None = None

    __setstate__ = set_state

    def _settings(self) -> tuple[int, int, int, int]:
        _refuse_ipc(self.ipc_enabled)
        return (
            _OWN_POOL,
            _pool_size(self.max_size),
            HOST if self.numa_id is None else NUMA_NODE,
            _int("numa_id", self.numa_id),
        )


@dataclass
class ManagedMemoryResourceOptions:
    """The location is a device, or by its type a NUMA node. With no type, -1 is the host."""

    preferred_location: int | None = None
    preferred_location_type: "ManagedMemoryLocationType | str | None" = None

    __setstate__ = set_state

    def _settings(self) -> tuple[int, int, int, int]:
        number, kind = self.preferred_location, self.preferred_location_type
        if number is not None:
            number = _int("preferred_location", number)
        if not isinstance(kind, str | None):
            refuse_type("preferred_location_type", "a str", kind)
        if kind == "host_numa" and number is None:
            number = max(Device().properties.host_numa_id, 0)
        if kind is None and number is None:
            return _OWN_POOL, 0, ANY, 0
        if (kind, number) in ((None, -1), ("host", None)):
            return _OWN_POOL, 0, HOST, 0
        if kind in (None, "device", "host_numa") and number is not None and number >= 0:
            return _OWN_POOL, 0, NUMA_NODE if kind == "host_numa" else DEVICE, number
        raise ValueError(f"preferred_location {number!r} does not go with preferred_location_type {kind!r}")


def host_function_address(function: Any) -> int:
    """Of a ctypes function that a graph can call."""
    import ctypes

    if function.restype is not None or tuple(function.argtypes or ()) != (ctypes.c_void_p,):
        raise TypeError("a ctypes callback must have the prototype CUhostFn: CFUNCTYPE(None, c_void_p)")
    if not (address := ctypes.cast(function, ctypes.c_void_p).value):
        raise ValueError("the callback is a null pointer")
    return address
