"""Where memory is, and who may use it."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, MutableSet
from typing import Any, ClassVar, TypeVar, final

from cupric import _native as c
from cupric._native import Device

# The C API takes a location as a pair: a LOCATION_ constant, and the number of a device or a NUMA node.
ANYWHERE = c.LOCATION_ANY, 0

_T = TypeVar("_T")


@final
class Host:
    """Host memory: anywhere, on one NUMA node, or on the node nearest the calling thread."""

    __slots__ = ("__weakref__", "_pair")
    _known: ClassVar[dict[tuple[int, int], "Host"]] = {}
    _pair: tuple[int, int]

    def __new__(cls, numa_id: int | None = None, *, is_numa_current: bool = False) -> "Host":
        if numa_id is None:
            pair = c.LOCATION_NEAREST_NUMA_NODE if is_numa_current else c.LOCATION_HOST, 0
        elif is_numa_current:
            raise ValueError("give numa_id or is_numa_current, not both")
        elif type(numa_id) is not int or not 0 <= numa_id < 2**31:
            raise ValueError(f"numa_id is wrong: there is no NUMA node {numa_id!r}")
        else:
            pair = c.LOCATION_NUMA_NODE, numa_id
        made = object.__new__(cls)
        made._pair = pair
        return cls._known.setdefault(pair, made)

    @classmethod
    def numa_current(cls) -> "Host":
        return cls(is_numa_current=True)

    @property
    def numa_id(self) -> int | None:
        return self._pair[1] if self._pair[0] == c.LOCATION_NUMA_NODE else None

    @property
    def is_numa_current(self) -> bool:
        return self._pair[0] == c.LOCATION_NEAREST_NUMA_NODE

    def __reduce__(self) -> tuple[Any, ...]:
        return (Host.numa_current, ()) if self.is_numa_current else (Host, (self.numa_id,))

    def __repr__(self) -> str:
        if self.is_numa_current:
            return "Host.numa_current()"
        return "Host()" if self.numa_id is None else f"Host(numa_id={self.numa_id})"


def to_pair(location: object) -> tuple[int, int]:
    if isinstance(location, Device):
        return c.LOCATION_DEVICE, location.device_id
    if not isinstance(location, Host):
        raise TypeError(f"a location must be a Device or a Host, not {type(location).__name__}")
    return location._pair


def from_pair(kind: int, number: int) -> Device | Host:
    if kind == c.LOCATION_DEVICE:
        return Device(number)
    return Host(number if kind == c.LOCATION_NUMA_NODE else None)


class _LiveSet(MutableSet[_T]):
    """A set that the driver keeps."""

    @abstractmethod
    def _members(self) -> list[_T]: ...

    @abstractmethod
    def _checked(self, value: Any) -> _T: ...

    @classmethod
    def _from_iterable(cls, values: Iterable[Any]) -> set[Any]:
        return set(values)

    def __iter__(self) -> Iterator[_T]:
        return iter(self._members())

    def __len__(self) -> int:
        return len(self._members())

    def __contains__(self, value: object) -> bool:
        return value in self._members()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._members()})"

    def update(self, *others: Iterable[Any]) -> None:
        self._assign([*self, *(value for other in others for value in other)])

    def _assign(self, values: Iterable[Any]) -> None:
        wanted, present = set(map(self._checked, values)), set(self)
        for value in wanted - present:
            self.add(value)
        for value in present - wanted:
            self.discard(value)


class AccessedBy(_LiveSet[Device | Host]):
    """The devices, and the host, that keep a mapping of a managed buffer."""

    def __init__(self, buffer: c.Buffer) -> None:
        self._buffer = buffer

    def _members(self) -> list[Device | Host]:
        return [from_pair(*pair) for pair in c.buffer_advice(self._buffer, c.ADVICE_ACCESSED_BY)]

    def _checked(self, value: Any) -> Device | Host:
        return value if isinstance(value, Device) else Host._known[to_pair(value)]

    def add(self, value: Device | Host) -> None:
        c.buffer_advise(self._buffer, c.ADVICE_ACCESSED_BY, to_pair(value), True)

    def discard(self, value: Device | Host) -> None:
        if value in self:
            c.buffer_advise(self._buffer, c.ADVICE_ACCESSED_BY, to_pair(value), False)


class PeerAccess(_LiveSet[Device]):
    """The other devices that may use a pool's memory. They can also be given by ordinal."""

    def __init__(self, pool: c.MemoryResource, device_id: int) -> None:
        self._pool, self._device_id = pool, device_id

    def _members(self) -> list[Device]:
        peers = (each for each in Device.get_all_devices() if each.device_id != self._device_id)
        return [peer for peer in peers if c.memory_is_shared(self._pool, peer)]

    def _checked(self, value: Any) -> Device:
        return Device(value)

    def __contains__(self, value: object) -> bool:
        return any(value in (peer, peer.device_id) for peer in self)

    def add(self, value: Device | int) -> None:
        if Device(value).device_id != self._device_id:
            c.memory_set_shared(self._pool, value, True)

    def discard(self, value: Device | int) -> None:
        if value in self:
            c.memory_set_shared(self._pool, value, False)
