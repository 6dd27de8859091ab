"""The small option classes. Each `_settings` method gives what the extension passes on to C."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cupric._native import Device

if TYPE_CHECKING:
    from cupric.core.typing import ManagedMemoryLocationType

# As in cupric/memory.h.
ANY, DEVICE, HOST, NUMA_NODE, NEAREST_NUMA_NODE = range(5)
_OWN_POOL = 1


def _refuse_ipc(is_enabled: bool | None) -> None:
    if is_enabled:
        raise NotImplementedError("Cupric has no IPC, so ipc_enabled must be False")


def _integer(name: str, value: Any, least: int, limit: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not least <= number < limit:
        bound = (
            f"be less than {limit}" if number > 0 else f"be at least {least}" if least else "not be negative"
        )
        raise ValueError(f"{name} must {bound}")
    return number


def _int(name: str, value: int | None) -> int:
    return 0 if value is None else _integer(name, value, -(2**31), 2**31)


def _pool_size(max_size: int) -> int:
    return _integer("max_size", max_size, 0, 2**63)


@dataclass
class StreamOptions:
    """A non-blocking stream does not take turns with the default stream. Lower priorities run first."""

    nonblocking: bool = True
    priority: int | None = None

    def _settings(self) -> tuple[int, int]:
        return _int("priority", self.priority), not self.nonblocking


@dataclass
class EventOptions:
    """With `blocking_sync`, a thread that waits for the event sleeps instead of spinning."""

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False

    def _settings(self) -> int:
        _refuse_ipc(self.ipc_enabled)
        return bool(self.timing_enabled) | bool(self.blocking_sync) << 1


@dataclass
class DeviceMemoryResourceOptions:
    """A `max_size` of 0 leaves the limit to the driver."""

    ipc_enabled: bool = False
    max_size: int = 0

    def _settings(self) -> tuple[int, int]:
        _refuse_ipc(self.ipc_enabled)
        return _OWN_POOL, _pool_size(self.max_size)


@dataclass
class PinnedMemoryResourceOptions:
    """A `max_size` of 0 leaves the limit to the driver, and no `numa_id` leaves the node to the system."""

    ipc_enabled: bool = False
    max_size: int = 0
    numa_id: int | None = None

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

    def _settings(self) -> tuple[int, int, int, int]:
        number, kind = self.preferred_location, self.preferred_location_type
        if number is not None:
            number = _int("preferred_location", number)
        if not isinstance(kind, str | None):
            raise TypeError(f"preferred_location_type must be a str, not {type(kind).__name__}")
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
