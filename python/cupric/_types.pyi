"""Types that only type checkers see. The generated stubs are written in these terms."""

from collections.abc import Iterator
from types import MappingProxyType
from typing import (
    Any,
    ClassVar,
    Generic,
    Protocol,
    SupportsFloat,
    SupportsIndex,
    SupportsInt,
    TypeAlias,
    TypeVar,
    overload,
    type_check_only,
)

from _typeshed import ReadableBuffer
from cupric._native import Device

# For the annotations of cupric.core. Only an installation has the stubs that declare these.
from cupric.bindings.driver import CUcontext as CUcontext
from cupric.bindings.driver import CUgraphExec as CUgraphExec
from cupric.bindings.driver import CUlibrary as CUlibrary
from cupric.bindings.driver import CUmemoryPool as CUmemoryPool
from cupric.bindings.driver import CUmodule as CUmodule
from cupric.bindings.driver import CUoccupancyB2DSize as CUoccupancyB2DSize
from cupric.bindings.nvrtc import nvrtcProgram as nvrtcProgram
from typing_extensions import Self

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)
_Read = TypeVar("_Read")
_Written = TypeVar("_Written")

# What the conversions accept.

@type_check_only
class _Integer(Protocol):
    """An int or a NumPy integer. SupportsIndex would let in every kind of handle."""

    def __index__(self) -> int: ...
    def __invert__(self) -> object: ...

@type_check_only
class _Array(Protocol):
    """NumPy declares its buffers only from Python 3.12."""

    @property
    def __array_interface__(self) -> object: ...

@type_check_only
class _Items(Protocol[_T_co]):
    """A list or a tuple. Unlike Sequence it keeps out str and bytes, whose `in` is narrower."""

    def __iter__(self) -> Iterator[_T_co]: ...
    def __contains__(self, value: object, /) -> bool: ...
    def __getitem__(self, index: int, /) -> _T_co: ...
    def __reversed__(self) -> Iterator[_T_co]: ...

_Number: TypeAlias = SupportsInt | SupportsIndex
_Real: TypeAlias = SupportsFloat | SupportsIndex
_AnyScalar: TypeAlias = Scalar | Device | _Integer | None
_Bytes: TypeAlias = bytes | bytearray
_Memory: TypeAlias = ReadableBuffer | _Array
_RawAddress: TypeAlias = SupportsIndex | AddressedStruct | None
_Address: TypeAlias = SupportsIndex | _Memory | Struct | None
_KernelParams: TypeAlias = _Address | tuple[tuple[object, ...], tuple[type[object] | None, ...]]

# The bases of the bindings' classes. The extension does not export them.

@type_check_only
class CType(type): ...

@type_check_only
class EnumType(CType):
    def __iter__(cls: type[_T]) -> Iterator[_T]: ...
    def __len__(cls) -> int: ...
    def __contains__(cls, value: object, /) -> bool: ...

@type_check_only
class Enum(int, metaclass=EnumType):
    __members__: ClassVar[MappingProxyType[str, Self]]
    def __new__(cls, value: int) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> int: ...

@type_check_only
class Word(metaclass=CType):
    def __new__(cls, init_value: SupportsIndex | Device | None = 0, _ptr: _RawAddress = 0) -> Self: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def getPtr(self) -> int: ...

# At run time a row of the tables tells these two apart, not a class.
@type_check_only
class Handle(Word): ...

@type_check_only
class Scalar(Word): ...

@type_check_only
class Struct(metaclass=CType):
    def getPtr(self) -> int: ...

@type_check_only
class AddressedStruct(Struct):
    @property
    def ptr(self) -> int: ...
    def __int__(self) -> int: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __setitem__(self, key: Any, value: object, /) -> None: ...
    @classmethod
    def from_buffer(cls, buffer: _Memory) -> Self: ...
    @classmethod
    def from_data(cls, data: _Array | Self) -> Self: ...
    @classmethod
    def from_ptr(cls, ptr: _RawAddress, readonly: bool = False, owner: object = None) -> Self: ...

@type_check_only
class StructArray(AddressedStruct):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Self]: ...
    @overload
    def __getitem__(self, key: SupportsIndex | slice, /) -> Self: ...
    @overload
    def __getitem__(self, key: str | list[int] | _Array, /) -> Any: ...
    @classmethod
    def from_ptr(  # type: ignore[override]
        cls, ptr: _RawAddress, size: int = 1, readonly: bool = False, owner: object = None
    ) -> Self: ...

@type_check_only
class Member(Generic[_Read, _Written]):
    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self, instance: Struct, owner: type | None = None, /) -> _Read: ...
    def __set__(self, instance: Struct, value: _Written, /) -> None: ...
