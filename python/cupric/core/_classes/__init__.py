"""The classes of cuda.core that are not on a hot path, over the generated bindings of the C API.

A class that owns a C object derives from the class of the same name in cupric._native. A function that makes
such an object fills an empty instance. These modules import `typing` and the option classes only where they
need them, because those take several times as long to import as the rest of cuda.core.
"""

from cupric import _native as c


class Closable(c.Owner):
    __slots__ = ()

    def close(self) -> None:
        """Gives up the resource, once the calls that other threads are making have returned."""
        c.close(self)

    @property
    def is_closed(self) -> bool:
        return c.is_closed(self)


class NotConstructible:
    """Instances come only from other objects, through `__new__`. The class's doc string says which."""

    __slots__ = ()
    # NVIDIA's message differs between classes, and programs match it.
    _REFUSAL = "{} objects cannot be instantiated directly. {}"

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(self._REFUSAL.format(type(self).__name__, type(self).__doc__))

    def __reduce__(self) -> "tuple[object, ...]":
        raise TypeError(f"cannot pickle '{type(self).__module__}.{type(self).__name__}' object")


class Attributes(NotConstructible):
    """A view of another object's attributes."""

    __slots__ = ("__weakref__",)
    _REFUSAL = "{} cannot be instantiated directly. {}"
