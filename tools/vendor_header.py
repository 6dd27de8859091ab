"""Reads the facts out of one library's headers, with the C compiler's help."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from declaration import Declaration, DescriptionError, Notes, parse, parse_parameters, split_outside_brackets
from description import Constant, Enum, Function, Record, Type, Typedef, parse_function

_DEFINITION = re.compile(r"(?:typedef\s+)?(struct|union|enum)\s*(\w*)\s*\{(.*)\}\s*([^}]*)", re.S)
_PROBE = "__cupric_probe"
_PLATFORM = Path(__file__).resolve().parent / "platform"


def _compile(source: str, folder: Path, *flags: str) -> str:
    command = [
        os.environ.get("CC", "cc"),
        "-I",
        str(folder),
        "-I",
        str(_PLATFORM),
        "-w",
        *flags,
        "-x",
        "c",
        "-",
    ]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DescriptionError(f"the C compiler failed on the headers in {folder}:\n{done.stderr}")
    return done.stdout


def _keep_alignment(attribute: re.Match[str]) -> str:
    alignment = re.search(r"aligned\s*\((\d+)\)", attribute[0])
    return f"_Alignas({alignment[1]})" if alignment else ""


def prologue(notes: Notes) -> str:
    """The lines of C that bring in a library's real headers."""
    lines = [f"#define {name}" for name in notes.get("define", "").split(",") if name]
    lines += [f"#include <{name}>" for name in notes["header"].split(",")]
    return "\n".join([*lines, ""])


class Header:
    """The constants, types and functions that a library's headers themselves declare."""

    def __init__(self, folder: Path, notes: Notes) -> None:
        self._folder = folder
        self._include = prologue(notes)
        self._tags: dict[str, str] = {}
        self._function_types: list[str] = []
        self.types: list[Type] = []
        self.functions: dict[str, Function] = {}
        self.macros: dict[str, str] = {}
        for statement in self._statements(notes):
            self._read_statement(statement)
        names = {item.name for item in self.types}
        self.types += [
            Typedef("alias", Declaration(text, name)) for name, text in self.macros.items() if text in names
        ]
        self.constants = self._find_constants(notes["prefix"])
        self._evaluate()

    def function(self, name: str) -> Function | None:
        """The function that a program gets when it calls `name`, which may be a macro for a later version."""
        return self.functions.get(self.macros.get(name, name))

    def symbols(self, names: list[str], *, per_thread_stream: bool) -> dict[str, str]:
        """The symbol that a program links to when it calls each name."""
        probes = "".join(f'{_PROBE} "{name}" {name}\n' for name in names)
        defines = ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"] if per_thread_stream else []
        expanded = _compile(self._include + probes, self._folder, "-E", "-P", *defines)
        return dict(re.findall(rf'{_PROBE} "(\w+)"\s+(\w+)', expanded))

    def _statements(self, notes: Notes) -> Iterator[str]:
        """The statements in the library's own headers, after the structs that `borrows` names."""
        own = {Path(name).name for name in notes["header"].split(",")}
        borrowed = notes.get("borrows", "").split(",")
        pieces = re.split(
            r'^# \d+ "(.*)".*\n', _compile(self._include, self._folder, "-E", "-dD"), flags=re.M
        )
        code = {True: "", False: ""}
        for file, text in zip(pieces[1::2], pieces[2::2], strict=True):
            is_own = Path(file).name in own or _PLATFORM in Path(file).parents
            for name, value in re.findall(r"^#define (\w+) (.*)", text if is_own else "", re.M):
                self.macros[name] = re.sub(r"__CUDA(?:RT)?_API_PT..\((\w+)\)", r"\1", value.strip())
            code[is_own] += re.sub(r"^#.*", "", text, flags=re.M)
        for name in filter(None, borrowed):
            if not (match := re.search(rf"struct\s+{name}\s*\{{[^}}]*\}}", code[False])):
                raise DescriptionError(f"no header defines struct {name}")
            yield match[0]
        text = re.sub(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)", _keep_alignment, code[True])
        text = re.sub(r"\b_Bool\b", "bool", text)  # before C23, <stdbool.h> makes that a macro
        # An inline function counts as its prototype.
        text = re.sub(r"^static (?:__)?inline(?:__)?([^{]*)\{.*?^\}", r"\1;", text, flags=re.S | re.M)
        yield from split_outside_brackets(re.sub(r"\bextern\b", "", text), ";")

    def _rename_tags(self, text: str) -> str:
        """Spells `enum tag` and `struct tag` by our names for them."""
        return re.sub(r"\b(?:struct|union|enum)\s+(\w+)", lambda m: self._tags.get(m[1], m[0]), text)

    def _parse(self, text: str) -> Declaration:
        return parse(self._rename_tags(text))

    def _read_statement(self, text: str) -> None:
        if match := _DEFINITION.fullmatch(text):
            keyword, tag, body, typedef = match.groups()
            if keyword == "enum":
                names = [part.partition("=")[0].strip() for part in split_outside_brackets(body, ",")]
                self._tags[tag] = typedef or tag
                notes = {"tag": tag or "none"} if typedef and tag != typedef else {}
                self.types.append(Enum(typedef or tag, dict.fromkeys(names, 0), notes))
            else:
                self._read_record(keyword, tag or typedef, body)
                if not tag:
                    self.types[-1].notes["tag"] = "none"
                elif typedef and typedef != tag:
                    self.types.append(Typedef("alias", Declaration(tag, typedef)))
        elif text.startswith("typedef"):
            text = text.removeprefix("typedef")
            if "(" in text and not re.search(r"\(\s*\*", text):
                # A function type is only ever used through a pointer, which is what we name.
                text = re.sub(r"(\w+)\s*\(", r"(*\1)(", text, count=1)
                self._function_types.append(self._parse(text).name)
                text += ": function_type"
            self._read_typedef(self._parse(text))
        elif "(" in text:
            for name in self._function_types:
                text = re.sub(rf"\b{name}\s*\*", f"{name} ", text)
            function = parse_function(self._rename_tags(text))
            self.functions[function.name] = function

    def _read_typedef(self, declaration: Declaration) -> None:
        if declaration.type == declaration.name:
            return
        if declaration.parameters is not None:
            kind = "callback"
        elif declaration.stars:
            kind = "handle"
        elif declaration.type.startswith("struct") or any(declaration.type == t.name for t in self.types):
            kind = "alias"
        else:
            kind = "scalar"
        self.types.append(Typedef(kind, declaration))

    def _read_record(self, keyword: str, name: str, body: str) -> None:
        self._tags[name] = name
        record = Record(keyword, name)
        for text in split_outside_brackets(body, ";"):
            if match := _DEFINITION.fullmatch(text):
                inner_keyword, tag, inner_body, member = match.groups()
                inner = tag or f"{name}__{member or len(record.members)}"
                self._read_record(inner_keyword, inner, inner_body)
                if not tag:
                    self.types[-1].notes["anonymous"] = ""
                text = f"{inner} {member}"
            if aligned := re.match(r"_Alignas\((\d+)\)(.*)", text, re.S):
                text = f"{aligned[2]}: align={aligned[1]}"
            first, *others = split_outside_brackets(text, ",")
            record.members.append(self._parse(first))
            record.members += [self._parse(f"{record.members[-1].base} {other}") for other in others]
        self.types.append(record)

    def _find_constants(self, prefix: str) -> list[Constant]:
        """The macros that expand to an integer, perhaps cast to a pointer or an enum."""
        enumerators = {name for t in self.types if isinstance(t, Enum) for name in t.values}
        casts = {t.name for t in self.types if isinstance(t, Typedef) and t.kind == "handle"}
        casts |= {t.name for t in self.types if isinstance(t, Enum)}
        allowed = enumerators | {t.name for t in self.types} | {"void", "int", "unsigned"}
        probes = "".join(f'{_PROBE} "{name}" {name}\n' for name in self.macros if re.match(prefix, name))
        expanded = _compile(self._include + probes, self._folder, "-E", "-P")
        constants = []
        for name, text in re.findall(rf'{_PROBE} "(\w+)"(.*)', expanded):
            words = set(re.findall(r"\b[A-Za-z_]\w*", text))
            if words <= allowed and (words & enumerators or re.search(r"\b\d", text)):
                cast = "void *" if "void" in words else "".join(words & casts)
                constants.append(Constant(name, 0, cast))
        return constants

    def _evaluate(self) -> None:
        """Has the compiler work out every constant, enumerator and array length."""
        enums = [t for t in self.types if isinstance(t, Enum)]
        members = [member for t in self.types if isinstance(t, Record) for member in t.members]
        expressions = [constant.name for constant in self.constants]
        expressions += [name for enum in enums for name in enum.values]
        expressions += [size for member in members for size in member.dimensions]
        prints = "".join(f'printf("%lld\\n", (long long)({text}));\n' for text in expressions)
        with tempfile.TemporaryDirectory() as scratch:
            program = str(Path(scratch, "probe"))
            source = f"{self._include}#include <stdio.h>\nint main(void) {{\n{prints}}}\n"
            _compile(source, self._folder, "-o", program)
            values = dict(
                zip(expressions, subprocess.check_output([program], text=True).split(), strict=True)
            )
        for constant in self.constants:
            constant.value = int(values[constant.name])
        for enum in enums:
            enum.values = {name: int(values[name]) for name in enum.values}
        for member in members:
            member.dimensions = [values[size] for size in member.dimensions]


def version_of(function: Function, typedefs: str) -> str:
    """The version at which cuGetProcAddress gives the function with this very signature.

    `typedefs` is the text of the header that declares a pointer type for each version of each function.
    """

    def shape(parameters: list[Declaration]) -> list[str]:
        return [re.sub(r"_v\d+\b|CUDAAPI| ", "", p.base) for p in parameters]

    entry = function.notes.get("entry", function.name)
    versions = [
        int(version)
        for version, parameters in re.findall(rf"PFN_{entry}_v(\d+)\)\s*\(([^;]*)\);", typedefs)
        if shape(parse_parameters(parameters)) == shape(function.parameters)
    ]
    if not versions:
        raise DescriptionError(f"no version of {function.name} has the signature that the header declares")
    return str(max(versions))
