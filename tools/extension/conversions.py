"""How each C type of Cupric's API is read from a Python object, and made into one.

The C functions that are named here are in src/python/c_api/convert.h.
"""

from dataclasses import dataclass

from declaration import Declaration, DescriptionError

from extension.c_api import CApi, Struct

# A number's reader, its maker, and the annotations of an argument and of a result.
_NUMBERS = {
    "bool": ("read_bool", "PyBool_FromLong", "bool", "bool"),
    "int": ("read_count", "PyLong_FromLong", "SupportsIndex", "int"),
    "unsigned": ("read_unsigned", "PyLong_FromUnsignedLong", "SupportsIndex", "int"),
    "size_t": ("read_size", "PyLong_FromSize_t", "SupportsIndex", "int"),
    "uint64_t": ("read_size", "PyLong_FromUnsignedLongLong", "SupportsIndex", "int"),
}


@dataclass
class Conversion:
    code: str
    annotation: str


def short_name(name: str) -> str:
    """Without the prefix that all of the API's names have."""
    return name.removeprefix("cupric_").removeprefix("CUPRIC_")


def visible_members(struct: Struct) -> list[Declaration]:
    """Python does not see the member that holds another's length."""
    counts = {member.notes.get("count") for member in struct.members}
    return [member for member in struct.members if member.name not in counts]


class Conversions:
    def __init__(self, api: CApi) -> None:
        self._api = api

    def reader(self, item: Declaration, source: str, label: str, target: str, count: str = "") -> Conversion:
        """A call that stores the object `source` in `target`, and its length in `count`. It gives 0 or -1.

        `label` is a C string: the name that errors give the object.
        """
        function, annotation, more = self._reader(item)
        arguments = ["here", source, label, *more, f"&{target}", *([f"&{count}"] if count else [])]
        return Conversion(f"{function}({', '.join(arguments)})", annotation)

    def _reader(self, item: Declaration) -> tuple[str, str, list[str]]:
        base, notes = item.base, item.notes
        if item.parameters is not None:
            return "read_callback", f"driver.{notes['as']}", [f'"{notes["as"]}"']
        if found := self._api.objects.get(base):
            if "accepts" in found:
                return f"read_{short_name(base)}", found["accepts"], []
            return "read_object", f"_Held[{found['class']}]", [f"here->state->{short_name(base)}"]
        if struct := self._api.structs.get(base):
            members = ", ".join(self._reader(member)[1] for member in visible_members(struct))
            if "count" in notes:
                return f"read_{short_name(base)}_list", f"Iterable[tuple[{members}]]", []
            return f"read_{short_name(base)}", f"tuple[{members}]", []
        if "count" in notes and base in ("void", "char"):
            return "read_data", "str | ReadableBuffer", []
        if item.type == "const char *":
            return (
                ("read_path", "StrOrBytesPath", []) if "path" in notes else ("read_text", "str | bytes", [])
            )
        if item.type == "const char *const *":
            return "read_texts", "Iterable[str | bytes]", []
        if item.type == "int" and "signed" in notes:
            return "read_int", "SupportsIndex", []
        reader, _, annotation, _ = self._number(item)
        return reader, annotation, []

    def maker(self, item: Declaration, value: str, count: str = "") -> Conversion:
        """An expression that makes a new Python object of the C `value`, whose type is `item`'s."""
        base, notes = item.base, item.notes
        if found := self._api.objects.get(base):
            if "wrapped" not in found:
                raise DescriptionError(f"a {base} can be given only through a trailing pointer")
            return Conversion(f"{short_name(base)}_wrap(here->state, {value})", found["class"])
        if struct := self._api.structs.get(base):
            members = ", ".join(self.maker(member, "").annotation for member in struct.members)
            if count:
                call = f"make_list({value}, {count}, sizeof *{value}, make_{short_name(base)})"
                return Conversion(call, f"list[tuple[{members}]]")
            return Conversion(f"make_{short_name(base)}(&{value})", f"tuple[{members}]")
        if count:
            return Conversion(f"PyBytes_FromStringAndSize({value}, (Py_ssize_t){count})", "bytes")
        if base == "char" and "bytes" in notes:
            return Conversion(f"PyBytes_FromString({value})", "bytes")
        if base == "char":
            function = "make_text" if item.points_to_const else "make_text_and_free"
            return Conversion(f"{function}({value})", "str | None" if "optional" in notes else "str")
        if "keeps" in notes:
            call = f'core_lent_handle(core_held_object({notes["keeps"]}), "{notes["as"]}", {value})'
            return Conversion(call, f"driver.{notes['as']}")
        if "as" in notes:
            return Conversion(f'core_handle(here->state, "{notes["as"]}", {value})', f"driver.{notes['as']}")
        if item.type == "void *":
            return Conversion(f"PyLong_FromVoidPtr({value})", "int")
        _, maker, _, annotation = self._number(item)
        return Conversion(f"{maker}({value})", annotation)

    def _number(self, item: Declaration) -> tuple[str, str, str, str]:
        name = "unsigned" if item.type in self._api.headers.enums else item.type
        if name not in _NUMBERS or item.dimensions:
            raise DescriptionError(f"no rule converts `{item.as_c()}`; add one to {__name__}")
        return _NUMBERS[name]
