"""The Python type of each field, as a stub spells it. It follows the conversions in src/python/bindings/.

The names that start with an underscore are defined in python/cupric/_types.pyi.
"""

from description import Enum, Library, Record, Typedef
from rules import Field, Rules, raises

# For types that have no class: what converts to each, and what it converts to. All others are integers.
_UNNAMED = {
    "ADDRESS": ("_Address", "int"),
    "RAW_ADDRESS": ("_RawAddress", "int"),
    "OPTION": ("_Address | float", "int"),
    "STRING": ("_Bytes", "bytes"),
    "TEXT": ("str", "str"),
    "ANY_TEXT": ("str | _Bytes | _Integer", "str"),
    "bool": ("_Number", "bool"),
    "float": ("_Real", "float"),
    "double": ("_Real", "float"),
    "void": ("object", "Any"),
}
_INTEGER = ("_Number", "int")
_ONE_BYTE = ("char", "signed char", "unsigned char", "int8_t", "uint8_t")


def _union(*types: str) -> str:
    return " | ".join(dict.fromkeys(part for text in types if text for part in text.split(" | ")))


class Annotations:
    """For the stub of one library, which imports each other library's module as `_name`."""

    def __init__(self, rules: Rules, library: Library) -> None:
        self._rules = rules
        self._library = library
        self.imported: set[str] = set()  # the other libraries that the annotations so far refer to
        self._handles = [
            name
            for name, (item, owner) in rules.items.items()
            if isinstance(item, Typedef) and item.kind in ("handle", "callback")
            if not raises(owner) and not rules.base(name)
        ]

    def class_of(self, name: str) -> str:
        root = self._rules.root(name)
        owner = self._rules.items[root.name if isinstance(root, Enum) else name][1]
        if owner is self._library:
            return self._rules.class_name(name)
        self.imported.add(owner.name)
        return f"_{owner.name}.{self._rules.class_name(name)}"

    def given(self, name: str) -> str:
        """The type of a value that comes from C."""
        return self.class_of(name) if self._rules.root(name) else _UNNAMED.get(name, _INTEGER)[1]

    def accepted(self, name: str) -> str:
        """What converts to a value of this C type."""
        root = self._rules.root(name)
        if not root:
            return _UNNAMED.get(name, _INTEGER)[0]
        if isinstance(root, Record):
            return self._any_alias(name)
        if isinstance(root, Enum):
            return _union(self.class_of(name), "_Integer")
        if root.kind == "scalar":
            return _union(self.class_of(name), "_AnyScalar")
        return _union(*map(self.class_of, self._stand_ins(name)), "_Integer", "None")

    def argument(self, field: Field, siblings: list[Field]) -> str:
        notes = field.declaration.notes
        if field.role == "KERNEL_PARAMS":
            return "_KernelParams"
        if field.role == "CALLER_BUFFER":
            return _union("_Memory", "int" * raises(self._library))
        if field.role == "SELECTED":
            return self._selected(siblings[field.siblings["by"]])
        if field.role == "POINTER":
            return self._pointer(field.type)
        if field.role == "LIST":
            return _union(self._items(field), self._lone_item(field), "int" * ("or_address" in notes), "None")
        return _union(
            self.accepted(field.type),
            "_Integer | Scalar" * ("device" in notes),
            "None" * ("optional" in notes),
        )

    def output(self, field: Field) -> str:
        if "python_type" in field.declaration.notes:
            return field.declaration.notes["python_type"]
        if field.role == "OUT_TEXT":
            return "bytes"
        value = self.given(field.type)
        return f"list[{value}]" if field.role in ("OUT_LIST", "OUT_BORROWED") else value

    def member(self, field: Field) -> tuple[str, str]:
        """Its types when read and when written."""
        if field.role == "KERNEL_PARAMS":
            return "int", "_KernelParams"
        if field.role == "VALUE":
            return self.given(field.type), self.accepted(field.type)
        if field.role == "FIXED_ARRAY" and field.type in _ONE_BYTE:
            return "bytes", _union("_Bytes", self._items(field))
        return f"list[{self.given(field.type)}]", _union(self._items(field), "None" * (field.role == "LIST"))

    def addressed_member(self, field: Field, is_in_array: bool) -> tuple[str, str]:
        """The same under `style=raise`. A member of several structs is a NumPy array, written as Any."""
        is_struct = self._rules.root(field.type) is not None
        if field.role == "FIXED_ARRAY":
            return self.given(field.type) if is_struct else "Any", "Any"
        read, written = self.member(field)
        return (
            (_union(read, "Any"), _union(written, "_Array", "list[int]")) if is_in_array else (read, written)
        )

    def _first_base(self, name: str) -> str:
        return self._first_base(base) if (base := self._rules.base(name)) else name

    def _any_alias(self, name: str) -> str:
        """A typedef's class derives from its target's, and either passes for the other."""
        return self.class_of(self._first_base(name))

    def _family(self, name: str) -> str:
        first = self._first_base(name)
        return self._rules.items[first][0].notes.get("like", first)

    def _stand_ins(self, name: str) -> list[str]:
        family = self._family(name)
        families = (family, self._rules.items[family][0].notes.get("accepts"))
        return [
            self._first_base(name),
            *(other for other in self._handles if self._family(other) in families),
        ]

    def _items(self, field: Field) -> str:
        return f"_Items[{self.accepted(field.type)}]"

    def _lone_item(self, field: Field) -> str:
        if isinstance(self._rules.root(field.type), (Record, Typedef)):
            return self._any_alias(field.type)
        return "float" if field.type in ("float", "double") else ""

    def _pointer(self, name: str) -> str:
        if not (root := self._rules.root(name)):
            return self.accepted(name)
        is_handle = isinstance(root, Typedef) and root.kind != "scalar"
        return _union(self._any_alias(name), "int" * is_handle, "None")

    def _selected(self, selector: Field) -> str:
        enum = self._rules.root(selector.type)
        assert isinstance(enum, Enum)
        choices = [notes["selects"] for notes in enum.value_notes.values() if "selects" in notes]
        return _union(*map(self.accepted, choices))
