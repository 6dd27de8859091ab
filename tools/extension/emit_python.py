"""Writes the extension's type stub, and the Python module of a device's attributes."""

import ast

from description import Enum, Type
from emit_stubs import NOTICE

from extension.declarations import SourceFile

# What any declaration may use. A C file declares other imports itself.
_IMPORTS = """\
from collections.abc import Callable, Iterable
from typing import Any, Final, Generic, Literal, SupportsIndex, TypeAlias, TypeVar, final, overload

from _typeshed import ReadableBuffer, StrOrBytesPath
from typing_extensions import Self, disjoint_base

from cupric import _types
from cupric.bindings import driver"""


def stub(sources: list[SourceFile]) -> str:
    statements = dict.fromkeys(ast.unparse(each) for source in sources for each in source.statements)
    return "\n\n".join([NOTICE, _IMPORTS, *statements]) + "\n"


def device_attributes(attributes: Type | None) -> str:
    """A property for each of the driver's attributes, under the name that cupric_device_property takes."""
    assert isinstance(attributes, Enum)
    lines = [
        NOTICE,
        "class DeviceAttributes:",
        "    __slots__ = ()",
        "    def _read(self, name: str) -> int:",
        "        raise NotImplementedError",
    ]
    for c_name, notes in attributes.value_notes.items():
        name, kind = c_name.removeprefix("CU_DEVICE_ATTRIBUTE_").lower(), notes.get("property", "int")
        if kind != "none":
            lines += [
                "    @property",
                f"    def {name}(self) -> {kind}:",
                f'        return {kind}(self._read("{name}"))',
            ]
    return "\n".join([*lines, ""])
