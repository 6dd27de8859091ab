"""The option classes of streams, events and pools, and what they mean to the C API."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from cupric import _native as c
from cupric.core._nvidia_pickles import set_state
from cupric.core._values import flags, integer, options_of, refuse_type, switch

if TYPE_CHECKING:
    from cupric.core.typing import ManagedMemoryLocationType


class PoolSettings(TypedDict, total=False):
    """The members of a cupric_memory_options."""

    location: tuple[int, int]
    max_size: int
    flags: int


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


def create_stream(device: c.Device, given: object) -> c.Stream:
    options = options_of(StreamOptions, given)
    if options.nonblocking is None:
        refuse_type("nonblocking", "a bool", None)
    priority = _int("priority", options.priority)
    blocking = 0 if switch("nonblocking", options.nonblocking) else c.STREAM_BLOCKING
    return c.stream_create(device, priority=priority, flags=blocking)


@dataclass
class EventOptions:
    """With `blocking_sync`, a thread that waits for the event sleeps instead of spinning."""

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False

    __setstate__ = set_state


def event_flags(given: object) -> int:
    options = options_of(EventOptions, given)
    _refuse_ipc(options.ipc_enabled)
    return flags(options, timing_enabled=c.EVENT_TIMING, blocking_sync=c.EVENT_BLOCKING_SYNC)


@dataclass
class DeviceMemoryResourceOptions:
    """A `max_size` of 0 leaves the limit to the driver."""

    ipc_enabled: bool = False
    max_size: int = 0

    __setstate__ = set_state

    def _settings(self) -> PoolSettings:
        _refuse_ipc(self.ipc_enabled)
        return {"max_size": _pool_size(self.max_size)}


@dataclass
class PinnedMemoryResourceOptions:
    """A `max_size` of 0 leaves the limit to the driver, and no `numa_id` leaves the node to the system."""

    ipc_enabled: bool = False
    max_size: int = 0
    numa_id: int | None = None

    __setstate__ = set_state

    def _settings(self) -> PoolSettings:
        _refuse_ipc(self.ipc_enabled)
        place = c.LOCATION_HOST if self.numa_id is None else c.LOCATION_NUMA_NODE
        return {"max_size": _pool_size(self.max_size), "location": (place, _int("numa_id", self.numa_id))}


@dataclass
class ManagedMemoryResourceOptions:
    """The location is a device, or by its type a NUMA node. With no type, -1 is the host."""

    preferred_location: int | None = None
    preferred_location_type: "ManagedMemoryLocationType | str | None" = None

    __setstate__ = set_state

    def _settings(self) -> PoolSettings:
        number, kind = self.preferred_location, self.preferred_location_type
        if number is not None:
            number = _int("preferred_location", number)
        if not isinstance(kind, str | None):
            refuse_type("preferred_location_type", "a str", kind)
        if kind == "host_numa" and number is None:
            number = max(c.Device().properties.host_numa_id, 0)
        if kind is None and number is None:
            return {}
        if (kind, number) in ((None, -1), ("host", None)):
            return {"location": (c.LOCATION_HOST, 0)}
        if kind in (None, "device", "host_numa") and number is not None and number >= 0:
            return {"location": (c.LOCATION_NUMA_NODE if kind == "host_numa" else c.LOCATION_DEVICE, number)}
        raise ValueError(f"preferred_location {number!r} does not go with preferred_location_type {kind!r}")


_PoolOptions = DeviceMemoryResourceOptions | PinnedMemoryResourceOptions | ManagedMemoryResourceOptions
_POOL_OPTIONS: dict[int, type[_PoolOptions]] = {
    c.MEMORY_DEVICE: DeviceMemoryResourceOptions,
    c.MEMORY_PINNED: PinnedMemoryResourceOptions,
    c.MEMORY_MANAGED: ManagedMemoryResourceOptions,
}


def pool_settings(kind: int, given: object) -> PoolSettings:
    """For a new pool of that kind."""
    options: _PoolOptions = options_of(_POOL_OPTIONS[kind], given)
    return options._settings() | {"flags": c.MEMORY_OWN_POOL}
