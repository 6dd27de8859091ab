"""Writes the bindings of Cupric's own C API, as C source with `///` declarations."""

from dataclasses import dataclass, field, replace

from declaration import Declaration, DescriptionError
from description import Function
from emit_c import NOTICE

from extension.c_api import CApi, Struct
from extension.conversions import Conversion, Conversions, short_name, visible_members

INCLUDE = '#include "generated/python/c_api.h"'


def _or_return(call: str, failure: str = "NULL") -> str:
    return f"if ({call}) return {failure};"


def _pointee(parameter: Declaration) -> Declaration:
    return replace(parameter, type=parameter.type.removesuffix("*").strip())


@dataclass
class _Binding:
    """One function's parts, in the order in which they run."""

    positional: list[str] = field(default_factory=list)  # as Python declares them
    keyword_only: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    results: list[Conversion] = field(default_factory=list)


class _FunctionWriter:
    def __init__(self, api: CApi, function: Function) -> None:
        self._api, self._function, self._convert = api, function, Conversions(api)
        self._binding = _Binding()
        # Where each length that Python does not see is kept, by its name in C.
        self._counts = {
            each.notes["count"]: f"c_{each.notes['count']}"
            for each in function.parameters
            if "count" in each.notes
        }
        for parameter in function.parameters:
            if struct := self._options(parameter):
                inside = self._counts.keys() & {member.name for member in struct.members}
                self._counts |= {name: f"c_{parameter.name}.{name}" for name in inside}

    def _options(self, parameter: Declaration) -> Struct | None:
        struct = self._api.structs.get(parameter.base)
        return struct if struct and "options" in struct.notes else None

    def _is_output(self, parameter: Declaration) -> bool:
        """The API gives results through pointers that are not const. An object or an address is a pointer."""
        is_pointer = parameter.base == "void" or parameter.base in self._api.objects
        return parameter.parameters is None and parameter.stars > is_pointer and not parameter.points_to_const

    def _add_parameter(self, parameter: Declaration) -> None:
        variable = f"c_{parameter.name}"
        if "room" in parameter.notes:
            self._binding.arguments.append(parameter.notes["room"])
        elif parameter.name in self._counts:
            self._binding.variables.append(f"size_t {variable} = 0;")
            self._binding.arguments.append("&" * parameter.stars + variable)
        elif struct := self._options(parameter):
            self._add_options(struct, variable)
        elif self._is_output(parameter):
            self._add_output(parameter, variable)
        else:
            self._add_input(parameter, variable)

    def _add_input(self, parameter: Declaration, variable: str) -> None:
        name = parameter.notes.get("python", parameter.name)
        count = self._counts.get(parameter.notes.get("count", ""), "")
        read = self._convert.reader(parameter, name, f'"{name}"', variable, count)
        is_copied = parameter.stars > 0 and parameter.base in self._api.headers.structs
        stored = Declaration(parameter.base) if is_copied else parameter
        self._binding.variables.append(f"{replace(stored, name=variable).as_c()} = {{0}};")
        self._binding.arguments.append("&" * is_copied + variable)
        if "optional" in parameter.notes:
            read = Conversion(f"is_given({name}) && {read.code}", f"{read.annotation} | None")
        elif "zero_if_closed" in self._function.notes and parameter is self._function.parameters[0]:
            read.code = read.code.replace("read_object", "read_object_or_null")
        self._binding.positional.append(f"{name}: {read.annotation}")
        self._binding.before.append(_or_return(read.code))

    def _add_options(self, struct: Struct, variable: str) -> None:
        """Each member after the struct's size is a keyword."""
        self._binding.variables.append(f"{struct.name} {variable} = {{.struct_size = sizeof {variable}}};")
        self._binding.arguments.append(f"&{variable}")
        for member in visible_members(struct)[1:]:
            if member.name not in self._counts:
                read = _member_reader(self._convert, member, member.name, f'"{member.name}"', f"{variable}.")
                self._binding.keyword_only.append(f"{member.name}: {read.annotation} | None = None")
                self._binding.before.append(_or_return(f"is_given({member.name}) && {read.code}"))

    def _add_output(self, parameter: Declaration, variable: str) -> None:
        value = replace(_pointee(parameter), name=variable)
        if count := self._counts.get(parameter.notes.get("count", "")):
            (room,) = (each.notes["room"] for each in self._function.parameters if "room" in each.notes)
            self._binding.variables.append(f"{replace(value, dimensions=[room]).as_c()};")
            self._binding.arguments.append(variable)
            self._binding.results.append(self._convert.maker(value, variable, count))
            return
        self._binding.variables.append(f"{value.as_c()} = {{0}};")
        self._binding.arguments.append(f"&{variable}")
        found = self._api.objects.get(parameter.base)
        if not found or "wrapped" in found:
            self._binding.results.append(self._convert.maker(value, variable))
            return
        # Python code subclasses this object's class, so the caller gives an empty instance to fill.
        name, kind = parameter.name, short_name(parameter.base)
        self._binding.positional.append(f"{name}: {found['class']}")
        self._binding.before.append(_or_return(f'core_check_type({name}, here->state->{kind}, "{name}")'))
        self._binding.after.append(_or_return(f"core_adopt({name}, {variable}, release_{kind})"))

    def _call(self) -> str:
        function, notes = self._function, self._function.notes
        call = f"{function.name}({', '.join(self._binding.arguments)})"
        is_open = self._binding.arguments[0] if "zero_if_closed" in notes else "true"
        if function.result.type == "cupric_status":
            macro = "CALL_COMPILER_WITHOUT_GIL" if "compiles" in notes else "CALL_WITHOUT_GIL"
            return _or_return(f"{is_open} && {macro}(here->state, {call})")
        # A function that cannot fail is a getter, which does not block, and lends what it gives.
        result = replace(function.result, name="result", notes=notes)
        self._binding.variables.append(f"{result.as_c()} = {{0}};")
        value = f"{result.base}_retain(result)" if result.base in self._api.objects else "result"
        count = f"{notes['size']}({self._binding.arguments[0]})" if "size" in notes else ""
        self._binding.results.insert(0, self._convert.maker(result, value, count))
        return f"if ({is_open}) result = {call};"

    def text(self) -> str:
        binding, name = self._binding, short_name(self._function.name)
        for parameter in self._function.parameters:
            self._add_parameter(parameter)
        call = self._call()
        result = _tuple(binding.results) if len(binding.results) > 1 else [*binding.results, _NONE][0]
        parameters = [*binding.positional, *["*"] * bool(binding.keyword_only), *binding.keyword_only]
        names = ["self", *(each.partition(":")[0] for each in parameters if each != "*")]
        return "\n".join(
            [
                f"/// def {name}({', '.join(parameters)}) -> {result.annotation}: ...",
                f"static PyObject *bind_{name}({', '.join(f'PyObject *{each}' for each in names)}) {{",
                "SCOPE(call, PyModule_GetState(self));",
                "scope *here UNUSED = &call;",
                *binding.variables,
                *binding.before,
                call,
                *binding.after,
                f"return {result.code};\n}}",
            ]
        )


_NONE = Conversion("Py_NewRef(Py_None)", "None")


def _tuple(items: list[Conversion]) -> Conversion:
    code = f'Py_BuildValue("({"N" * len(items)})", {", ".join(each.code for each in items)})'
    return Conversion(code, f"tuple[{', '.join(each.annotation for each in items)}]")


def _member_reader(
    convert: Conversions, member: Declaration, source: str, label: str, path: str
) -> Conversion:
    count = path + member.notes["count"] if "count" in member.notes else ""
    return convert.reader(member, source, label, path + member.name, count)


def _struct_functions(convert: Conversions, struct: Struct) -> str:
    """A struct that is not one of options is a tuple in Python. Inline, since not each function is used."""
    name, members = short_name(struct.name), visible_members(struct)
    reads = [
        _member_reader(convert, member, f"PyTuple_GET_ITEM(object, {at})", "label", "value->").code
        for at, member in enumerate(members)
    ]
    lines = [
        f"static inline int read_{name}(scope *here, PyObject *object, const char *label, void *target) {{",
        f"{struct.name} *value = target;",
        f"return check_tuple(object, label, {len(members)}) || {' || '.join(reads)} ? -1 : 0;\n}}",
        f"static inline int read_{name}_list(scope *here, PyObject *object, const char *label, void *target, "
        "size_t *count) {",
        f"return read_list(here, object, label, read_{name}, sizeof({struct.name}), target, count);\n}}",
    ]
    if members == struct.members:
        made = _tuple([convert.maker(member, f"value->{member.name}") for member in members])
        lines += [
            f"static inline PyObject *make_{name}(const void *source) {{",
            f"const {struct.name} *value = source;",
            f"return {made.code};\n}}",
        ]
    return "\n".join(lines)


def _function(api: CApi, function: Function) -> str:
    try:
        return _FunctionWriter(api, function).text()
    except DescriptionError as error:
        raise DescriptionError(f"{function.name}: {error}") from None


def _generated_classes(api: CApi) -> dict[str, str]:
    """The Python name of each class, by the C type's short name."""
    return {short_name(name): notes["class"] for name, notes in api.objects.items() if "written" not in notes}


def class_list(api: CApi) -> str:
    """A header, for the module's state."""
    rows = " ".join(f"X({kind})" for kind in _generated_classes(api))
    return f"{NOTICE}\n#define C_API_CLASSES(X) {rows}\n"


def source(api: CApi) -> str:
    convert, classes = Conversions(api), _generated_classes(api)
    constants = {name: short_name(name) for name in api.headers.constants}
    made = {each.base for function in api.functions for each in function.parameters if each.stars == 2}
    parts = [
        NOTICE,
        '#include "python/c_api/convert.h"',
        *(f"/// {name}: Final[int]" for name in constants.values()),
        "const c_api_constant c_api_constants[] = {",
        *(f'{{"{name}", {c_name}}},' for c_name, name in constants.items()),
        "{0}};",
        *(f"DEFINE_RELEASE({short_name(each)})" for each in sorted(made) if _is_adopted(api, each)),
        *(_struct_functions(convert, each) for each in api.structs.values() if "options" not in each.notes),
        *(_function(api, function) for function in api.functions),
        *(f'/// class {name}(Owner):\n///     "Owns a cupric_{kind}."\n' for kind, name in classes.items()),
        INCLUDE,
        "PyMethodDef c_api_functions[] = {DECLARED_FUNCTIONS};",
        *(f"const core_class {kind}_class = {{DECLARED_{name}}};" for kind, name in classes.items()),
    ]
    return "\n".join([*parts, ""])


def _is_adopted(api: CApi, name: str) -> bool:
    return name in api.objects and "wrapped" not in api.objects[name]
