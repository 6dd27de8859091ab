from __future__ import annotations

import os

from cupric import _native as c
from cupric.core._classes import NotConstructible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from _typeshed import ReadableBuffer, StrPath
    from cupric._types import CUlibrary, CUmodule

    _Source: TypeAlias = ReadableBuffer | StrPath
    _Symbols: TypeAlias = dict[Any, Any]

# Of the arguments that __reduce__ gives to _restore. Every later release must read every earlier version.
_PICKLE_VERSION = 1


def code_kind(name: object, argument: str) -> int:
    """The C API's constant for "cubin", "ptx" and so on."""
    wanted, kind = c.check_text(name, argument), 0
    while known := c.code_kind_name(kind):
        if known.encode() == wanted:
            return kind
        kind += 1
    raise ValueError(f"Unsupported {argument} {name!r}")


class ObjectCode(NotConstructible, c.ObjectCode):
    """Program.compile(), Linker.link() and the from_ methods give compiled code."""

    __module__ = "cupric.core"
    __slots__ = ("_name", "_source", "_symbols")
    _name: str
    _source: bytes | str | None  # for compiled code, it is read on first use
    _symbols: _Symbols

    @classmethod
    def _empty(cls, name: str, symbols: _Symbols) -> ObjectCode:
        made = cls.__new__(cls)
        made._name, made._source, made._symbols = name, None, symbols
        return made

    @classmethod
    def _load(cls, kind: int, module: _Source, name: str | None, symbols: _Symbols | None) -> ObjectCode:
        name = "" if name is None else name
        c.check_text(name, "name")
        if not isinstance(symbols, dict | None):
            raise TypeError(f"symbol_mapping must be a dict, not {type(symbols).__name__}")
        made = cls._empty(name, dict(symbols or {}))
        if (data := c.check_bytes(module, "module")) is not None:
            made._source = data
            c.code_create(kind, data, name, made)
        else:
            made._source = os.fsdecode(c.check_path(module, "module"))
            c.code_open(kind, made._source, made)
        return made

    @classmethod
    def from_cubin(
        cls, module: _Source, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode:
        """A cubin, as bytes or a path."""
        return cls._load(c.CODE_CUBIN, module, name, symbol_mapping)

    @classmethod
    def from_ptx(
        cls, module: _Source, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode:
        """PTX, as bytes or a path."""
        return cls._load(c.CODE_PTX, module, name, symbol_mapping)

    @classmethod
    def from_fatbin(
        cls, module: _Source, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode:
        """A fatbin, as bytes or a path."""
        return cls._load(c.CODE_FATBIN, module, name, symbol_mapping)

    @classmethod
    def from_ltoir(
        cls, module: _Source, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode:
        """LTO-IR to link, as bytes or a path."""
        return cls._load(c.CODE_LTOIR, module, name, symbol_mapping)

    @classmethod
    def from_object(
        cls, module: _Source, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode:
        """An object file to link, as bytes or a path."""
        return cls._load(c.CODE_OBJECT, module, name, symbol_mapping)

    @classmethod
    def from_library(
        cls, module: _Source, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode:
        """An archive to link, as bytes or a path."""
        return cls._load(c.CODE_LIBRARY, module, name, symbol_mapping)

    def get_kernel(self, name: str | bytes) -> c.Kernel:
        """The Kernel with this symbol or name expression. Loads the code if need be."""
        wanted = c.check_text(name, "name")
        # Code that was compiled here knows its name expressions, and then errors can name them.
        if name in self._symbols and c.code_symbol(self, wanted) == wanted:
            wanted = c.check_text(self._symbols[name], "a symbol")
        return c.kernel_create(self, wanted)

    def get_module(self) -> CUmodule:
        """The module for the current context. Loads the code if need be."""
        return c.code_module(self)

    @property
    def code(self) -> bytes | Any:
        """The bytes, or for code from a file its path as a str."""
        if self._source is None:
            self._source = c.code_data(self)
        return self._source

    @property
    def code_type(self) -> str:
        return str(c.code_kind_name(c.code_kind_of(self)))

    @property
    def name(self) -> str:
        return self._name

    @property
    def symbol_mapping(self) -> dict[str | bytes, bytes]:
        """The symbol for each name expression."""
        return self._symbols.copy()

    @property
    def handle(self) -> CUlibrary:
        """The library, which keeps this object alive. Loads the code if need be."""
        return c.code_handle(self)

    def __repr__(self) -> str:
        return f"<ObjectCode name={self._name!r} code_type='{self.code_type}'>"

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle names only cupric.core.ObjectCode._restore, and holds only built-in types."""
        return self._restore, (_PICKLE_VERSION, self.code_type, self.code, self._name, self._symbols)

    @classmethod
    def _restore(cls, version: int = 0, /, *state: Any) -> ObjectCode:
        if c.check_int(version, "the pickle's version") != _PICKLE_VERSION:
            raise ValueError(
                f"this ObjectCode was pickled in format {version}, "
                f"and this release of Cupric reads format {_PICKLE_VERSION}"
            )
        code_type, *rest = state
        return cls._load(code_kind(code_type, "code_type"), *rest)

    @classmethod
    def _reduce_helper(cls, module: _Source, code_type: str, name: str, symbols: _Symbols, /) -> ObjectCode:
        """Reads a pickle that NVIDIA's package has made."""
        return cls._load(code_kind(code_type, "code_type"), module, name, symbols)
