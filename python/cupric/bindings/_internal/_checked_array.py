"""The NumPy view of cuFile's structs. NumPy would wrap or cut a number to make it fit; this raises."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def _whole(number: Any, name: str) -> int:
    if not hasattr(number, "__int__") and not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(number).__name__}")
    if not hasattr(number, "__index__") and hasattr(number, "__float__") and not float(number).is_integer():
        raise TypeError(f"{name} must be a whole number, not {number}")
    return int(number)


def _integers(value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        numbers = np.asarray(value)
    else:
        numbers = np.array(value, object)
        numbers.flat[:] = [_whole(number, name) for number in numbers.flat]
    limits = np.iinfo(dtype)
    if numbers.size and not limits.min <= int(numbers.min()) <= int(numbers.max()) <= limits.max:
        raise OverflowError(f"{name} is out of range for {dtype}")
    return numbers.astype(dtype)


def _of_objects(dtype: np.dtype[Any]) -> Any:
    """The same shape of struct, whose members hold any value unchanged."""
    if not dtype.names:
        return object
    return [(name, _of_objects(dtype[name].base), dtype[name].shape) for name in dtype.names]


def _exactly(value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype == dtype:
        return np.asarray(value)
    if not dtype.names:
        return _integers(value, dtype, name)
    given = np.array(value, _of_objects(dtype))
    members = {member: _exactly(given[member], dtype[member].base, member) for member in dtype.names}
    structs = np.zeros(given.shape, dtype)
    for member, values in members.items():
        structs[member] = values
    for member, values in members.items():
        if not np.array_equal(structs[member], values):
            raise ValueError(f"{member} would be overwritten by another member of its union")
    return structs


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, CheckedArray) else value


class CheckedArray(np.ndarray[Any, np.dtype[Any]]):
    """As in a record array, a struct's members are also attributes."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        if isinstance(item, np.void):  # which would write through, unchecked
            return super().__getitem__((*key, ...) if isinstance(key, tuple) else (key, ...))
        return item[()] if isinstance(key, str) and not item.shape and not item.dtype.names else item

    def __setitem__(self, key: Any, value: Any) -> None:
        target = _plain(self)
        dtype = np.asarray(target[key]).dtype
        # What astype() and its like make from a view is of this class too, and may hold anything.
        is_checked = dtype.names or dtype.kind in "iu"
        target[key] = (
            _exactly(value, dtype, key if isinstance(key, str) else "the value") if is_checked else value
        )

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(f"the array has no attribute or member {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in (self.dtype.names or ()):
            self[name] = value
        else:
            super().__setattr__(name, value)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        compute, outputs = getattr(ufunc, method), options.pop("out", ())
        # An operator such as += computes with Python's integers, which do not wrap.
        if len(outputs) == 1 and outputs[0] is self and self.dtype.kind in "iu" and not options:
            self[...] = compute(*(np.array(each, object) for each in inputs))
            return self
        if outputs:
            options["out"] = tuple(map(_plain, outputs))
        return compute(*map(_plain, inputs), **{name: _plain(option) for name, option in options.items()})

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __str__(self) -> str:
        return str(_plain(self))
