"""Opening the pickles of the option classes that NVIDIA's package compiles with Cython."""

from dataclasses import fields
from typing import Any


def _names(options: Any) -> list[str]:
    return sorted(each.name for each in fields(options))


def set_state(options: Any, state: dict[str, Any] | tuple[Any, ...]) -> None:
    """Ours is a dict. Cython's has the fields in alphabetical order, and then those of a subclass."""
    if isinstance(state, tuple):
        names = _names(options)
        values, more = state[: len(names)], state[len(names) :]
        state = dict(zip(names, values, strict=True), **(more[0] if more else {}))
    vars(options).update(state)


def unpickle(cls: Any, checksum: int, state: tuple[Any, ...] | None) -> Any:
    """The checksum is of the fields' names."""
    import hashlib

    if checksum != int(hashlib.sha256(" ".join(_names(cls)).encode()).hexdigest()[:7], 16):
        raise ValueError(
            f"this {cls.__name__} was pickled by a release of cuda-core in which it has other fields"
        )
    made = cls.__new__(cls)
    if state is not None:
        set_state(made, state)
    return made
