"""Reading the values of options. Each function takes the option's name, for its errors."""

import operator
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn, TypeVar

_Options = TypeVar("_Options")

_FALSE_WORDS = ("0", "false", "no", "off", "none")


def refuse(message: str) -> NoReturn:
    from cupric.core._errors import OptionError

    raise OptionError(message) from None


def refuse_type(name: str, expected: str, value: object) -> NoReturn:
    refuse(f"{name} must be {expected}, not {type(value).__name__}")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Attributes the warning to the program's own line, however deep in this package the caller is."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cupric."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def options_of(cls: type[_Options], given: object) -> _Options:
    """From an instance of the class, or a dict of its fields."""
    if isinstance(given, dict):
        return cls(**given)
    if not isinstance(given, cls):
        raise TypeError(f"options must be a {cls.__name__} or a dict, not {type(given).__name__}")
    return given


def flags(options: object, **bits: int) -> int:
    """The bits whose options are switched on."""
    return sum(bit for name, bit in bits.items() if switch(name, getattr(options, name)))


def switch(name: str, value: object) -> bool:
    """Any value counts by its truth, except a text that is true and says the opposite."""
    if isinstance(value, (str, bytes)) and os.fsdecode(value).strip().lower() in _FALSE_WORDS:
        refuse(f"{name} must be a bool; the text {value!r} would count as True")
    return bool(value)


def integer(name: str, value: Any, least: int = -(2**31), limit: int = 2**31) -> int:
    """Also of a float that is whole."""
    if is_float(value) and float(value).is_integer():
        value = int(value)
    try:
        number = int(operator.index(value))
    except TypeError:
        refuse(f"{name} must be an integer, not {repr(value) if is_float(value) else type(value).__name__}")
    if not least <= number < limit:
        from cupric.core._errors import RangeError

        if number > 0:
            raise RangeError(f"{name} is too large: it must be less than {limit}")
        raise RangeError(f"{name} must be at least {least}" if least else f"{name} must not be negative")
    return number


def is_float(value: Any) -> bool:
    """Python's or NumPy's."""
    return isinstance(value, float) or (
        getattr(getattr(value, "dtype", None), "kind", "") == "f" and not value.ndim
    )


def is_text(value: object) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


def text(name: str, value: Any) -> str:
    """Also of bytes or a path."""
    if not is_text(value):
        refuse_type(name, "a str or a path", value)
    return checked_text(name, os.fsdecode(value), "surrogateescape")


def checked_text(name: str, value: str, errors: str = "strict") -> str:
    if "\0" in value:
        refuse(f"{name} holds a NUL character")
    try:
        value.encode(errors=errors)
    except UnicodeError as error:
        refuse(f"{name} cannot be converted: {error}")
    return str.__str__(value)  # the text itself, if this is an enum's member


def items(name: str, value: Any) -> list[Any]:
    """Of an option that takes one value or several. A set is sorted, so that each run has the same order."""
    if value is False:  # as `condition and [...]` gives
        return []
    if isinstance(value, (Mapping, bytearray, memoryview)):
        refuse_type(name, "one value or a list", value)
    if isinstance(value, Iterator):
        refuse(f"{name} must be a list, not an iterator, which would be empty when it is used again")
    if is_text(value) or not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0:
        return [value]
    return sorted(value, key=str) if isinstance(value, (set, frozenset)) else list(value)
