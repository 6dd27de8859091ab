"""The settings and the use of pools and of graph memory."""

from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import Attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from typing_extensions import Self


class _Use(Attributes):
    __slots__ = ("_memory",)
    _memory: c.Hold[c.MemoryResource]  # so that they can be read after the resource is closed

    @classmethod
    def _of(cls, resource: c.MemoryResource) -> Self:
        made = cls.__new__(cls)
        made._memory = c.Hold(resource)
        return made

    def _read(self, attribute: int) -> int:
        return c.memory_get(self._memory, attribute)

    def _reset(self, attribute: int, value: object) -> None:
        if not isinstance(value, int) or value:
            raise AttributeError("a high-water mark can only be set to zero, which resets it")
        c.memory_set(self._memory, attribute, 0)

    @property
    def reserved_mem_current(self) -> int:
        return self._read(c.MEMORY_RESERVED_MEM_CURRENT)

    @property
    def reserved_mem_high(self) -> int:
        return self._read(c.MEMORY_RESERVED_MEM_HIGH)

    @reserved_mem_high.setter
    def reserved_mem_high(self, value: Literal[0]) -> None:
        self._reset(c.MEMORY_RESERVED_MEM_HIGH, value)

    @property
    def used_mem_current(self) -> int:
        return self._read(c.MEMORY_USED_MEM_CURRENT)

    @property
    def used_mem_high(self) -> int:
        return self._read(c.MEMORY_USED_MEM_HIGH)

    @used_mem_high.setter
    def used_mem_high(self, value: Literal[0]) -> None:
        self._reset(c.MEMORY_USED_MEM_HIGH, value)


class GraphMemoryResourceAttributes(_Use):
    """GraphMemoryResource.attributes gives the use of graph memory, in bytes."""

    __module__ = "cupric.core._memory"
    __slots__ = ()


class MemoryPoolAttributes(_Use):
    """A pool's `attributes` give its settings, and its use in bytes."""

    __module__ = "cupric.core._memory"
    __slots__ = ()

    @property
    def reuse_follow_event_dependencies(self) -> bool:
        return bool(self._read(c.MEMORY_REUSE_FOLLOW_EVENT_DEPENDENCIES))

    @property
    def reuse_allow_opportunistic(self) -> bool:
        return bool(self._read(c.MEMORY_REUSE_ALLOW_OPPORTUNISTIC))

    @property
    def reuse_allow_internal_dependencies(self) -> bool:
        return bool(self._read(c.MEMORY_REUSE_ALLOW_INTERNAL_DEPENDENCIES))

    @property
    def release_threshold(self) -> int:
        return self._read(c.MEMORY_RELEASE_THRESHOLD)
