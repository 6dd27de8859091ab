"""One C declaration, such as `const char *name` or `int sizes[3]`, with the notes that api/ adds to it."""

import re
from dataclasses import dataclass, field

Notes = dict[str, str]

_TYPE_WORDS = {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "const"}
_FUNCTION_POINTER = re.compile(r"(.*?)\(\s*\*\s*(\w+)\s*\)\s*\((.*)\)", re.S)
_VARIABLE = re.compile(r"([\w\s*]+?)\s*((?:\[[^\]]+\]\s*)*)")


class DescriptionError(Exception):
    """A description or a header that cannot be understood."""


@dataclass
class Declaration:
    type: str
    name: str = ""
    dimensions: list[str] = field(default_factory=list)
    parameters: "list[Declaration] | None" = None  # set for a function pointer; `type` is then its result
    notes: Notes = field(default_factory=dict)

    @property
    def base(self) -> str:
        """The type without stars and `const`."""
        return " ".join(word for word in re.findall(r"\w+", self.type) if word != "const")

    @property
    def stars(self) -> int:
        return self.type.count("*")

    @property
    def points_to_const(self) -> bool:
        return self.stars > 0 and "const" in self.type.split("*")[-2]

    def as_c(self) -> str:
        if self.parameters is not None:
            return f"{join(self.type, f'(*{self.name})')}({parameter_list(self.parameters)})"
        return join(self.type, self.name) + "".join(f"[{size}]" for size in self.dimensions)

    def __str__(self) -> str:
        return self.as_c() + (":" + format_notes(self.notes) if self.notes else "")


def join(c_type: str, name: str) -> str:
    return c_type + name if c_type.endswith("*") or not name else f"{c_type} {name}"


def parameter_list(parameters: list[Declaration]) -> str:
    return ", ".join(parameter.as_c() for parameter in parameters) or "void"


def parse_notes(text: str) -> Notes:
    return {key: value for key, _, value in (word.partition("=") for word in text.split())}


def format_notes(notes: Notes) -> str:
    return "".join(f" {key}={value}" if value else f" {key}" for key, value in notes.items())


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for at, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if character == separator and depth == 0:
            parts.append(text[start:at])
            start = at + 1
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def _spell(tokens: list[str]) -> str:
    spelled = ""
    for token in tokens:
        spelled = join(spelled, token) if spelled else token
    return spelled


def parse_parameters(text: str) -> list[Declaration]:
    return [] if text.strip() == "void" else [parse(part) for part in split_outside_brackets(text, ",")]


def parse(text: str) -> Declaration:
    text, _, after_colon = text.strip().partition(":")
    notes = parse_notes(after_colon)
    if match := _FUNCTION_POINTER.fullmatch(text):
        result = _spell(re.findall(r"\w+|\*", match[1]))
        return Declaration(result, match[2], parameters=parse_parameters(match[3]), notes=notes)
    if not (match := _VARIABLE.fullmatch(text)):
        raise DescriptionError(f"cannot read the declaration {text!r}")
    tokens = re.findall(r"\w+|\*", match[1])
    words = [token for token in tokens if token not in ("const", "struct", "union", "enum")]
    name = tokens.pop() if len(words) > 1 and tokens[-1] not in _TYPE_WORDS | {"*"} else ""
    return Declaration(_spell(tokens), name, re.findall(r"\[([^\]]+)\]", match[2]), notes=notes)
