from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cupric import _native as c
from cupric.core._locations import ANYWHERE, AccessedBy, Host, from_pair, to_pair

if TYPE_CHECKING:
    from cupric._native import _AnyStream


def _destination(location: c.Device | Host) -> tuple[int, int]:
    if location is None:
        raise ValueError("a location is required")
    return to_pair(location)


class ManagedBuffer(c.Buffer):
    """ManagedMemoryResource.allocate() gives memory that moves between the host and the devices."""

    __module__ = "cupric.core"
    __slots__ = ()

    def prefetch(self, location: c.Device | Host, *, stream: _AnyStream) -> None:
        """Queues a move of the pages."""
        c.buffer_prefetch(self, _destination(location), stream)

    def discard(self, *, stream: _AnyStream) -> None:
        """Queues the loss of the contents."""
        c.buffer_discard(self, stream)

    def discard_prefetch(self, location: c.Device | Host, *, stream: _AnyStream) -> None:
        """Queues both."""
        destination = _destination(location)
        with c.Hold(self) as buffer:
            queue = c.check_stream(stream)
            c.buffer_discard(buffer, queue)
            c.buffer_prefetch(buffer, destination, queue)

    @property
    def read_mostly(self) -> bool:
        return bool(c.buffer_advice(self, c.ADVICE_READ_MOSTLY))

    @read_mostly.setter
    def read_mostly(self, value: bool) -> None:
        c.buffer_advise(self, c.ADVICE_READ_MOSTLY, ANYWHERE, value)

    @read_mostly.deleter
    def read_mostly(self) -> None:
        self.read_mostly = False

    @property
    def preferred_location(self) -> c.Device | Host | None:
        found = c.buffer_advice(self, c.ADVICE_PREFERRED_LOCATION)
        return from_pair(*found[0]) if found else None

    @preferred_location.setter
    def preferred_location(self, value: c.Device | Host | None) -> None:
        location = ANYWHERE if value is None else to_pair(value)
        c.buffer_advise(self, c.ADVICE_PREFERRED_LOCATION, location, value is not None)

    @preferred_location.deleter
    def preferred_location(self) -> None:
        self.preferred_location = None

    @property
    def accessed_by(self) -> AccessedBy:
        """A live set of Device and Host objects."""
        with c.Hold(self):  # raises if it has been closed
            return AccessedBy(self)

    @accessed_by.setter
    def accessed_by(self, value: Iterable[c.Device | Host]) -> None:
        self.accessed_by._assign(c.check_items(value, "accessed_by"))
