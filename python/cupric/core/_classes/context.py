from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import NotConstructible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cupric._types import CUcontext


class Context(NotConstructible):
    """Device.context and Stream.context give the driver's state for one device."""

    __module__ = "cupric.core"
    __slots__ = ("__weakref__", "_address", "_device_id", "_is_closed")
    _address: int
    _device_id: int
    _is_closed: bool

    def close(self) -> None:
        """Gives up this name for the context, which lives on."""
        if not self._is_closed and self._address == _current_address():
            raise RuntimeError("a Context cannot be closed while it is current")
        self._is_closed = True

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def handle(self) -> CUcontext | None:
        """None once closed."""
        return None if self._is_closed else c.make_handle("CUcontext", self._address)

    @property
    def is_green(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return NotImplemented
        return self is other or (
            self._address == other._address and not (self._is_closed or other._is_closed)
        )

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        return f"<Context handle={0 if self._is_closed else self._address:#x} device={self._device_id}>"


def _current_address() -> int | None:
    try:
        return c.stream_context(c.LEGACY_DEFAULT_STREAM)[0]
    except (c.CUDAError, RuntimeError):  # none is current, or this is a forked child
        return None


def wrap(address: int, device_id: int) -> Context:
    made = Context.__new__(Context)
    made._address, made._device_id, made._is_closed = address, device_id, False
    return made


def handle_of(ctx: object) -> int:
    if not isinstance(ctx, Context):
        raise TypeError(f"ctx must be a Context, not {type(ctx).__name__}")
    if ctx._is_closed:
        raise RuntimeError("Context has been closed")
    return ctx._address
