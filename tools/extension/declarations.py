"""Reads the `///` comments of the extension's C source, which declare in Python's syntax what it defines.

A function's declaration stands directly above the C function, which has the same parameters after its first.
A method or a property belongs to the class that was declared last in the file.
"""

import ast
import re
from dataclasses import dataclass, field

from declaration import DescriptionError, parse_parameters

_BLOCK = re.compile(r"^((?:///.*\n)+)(?:static [\w *]+?(\w+)\(([^)]*)\) \{)?", re.M)


@dataclass
class Callable:
    node: ast.FunctionDef
    c_name: str

    @property
    def is_member(self) -> bool:
        is_of_class = self.node.name == "__new__" or "classmethod" in decorators(self.node)
        return is_of_class or any(each.arg == "self" for each in self._all_positional()[:1])

    @property
    def positional(self) -> list[str]:
        """Without `self` or `cls`."""
        return [each.arg for each in self._all_positional()[self.is_member :]]

    @property
    def names(self) -> list[str]:
        return self.positional + [each.arg for each in self.node.args.kwonlyargs]

    @property
    def rest(self) -> str | None:
        """The name after `*`. In C it is an array, followed by its length."""
        return self.node.args.vararg.arg if self.node.args.vararg else None

    @property
    def optional(self) -> list[bool]:
        """For each of `names`, whether it may be left out. The C function then gets null."""
        arguments = self.node.args
        required = len(self.positional) - len(arguments.defaults)
        by_position = [at >= required for at in range(len(self.positional))]
        return by_position + [default is not None for default in arguments.kw_defaults]

    def _all_positional(self) -> list[ast.arg]:
        return self.node.args.posonlyargs + self.node.args.args


@dataclass
class Class:
    node: ast.ClassDef
    members: list[Callable] = field(default_factory=list)


@dataclass
class SourceFile:
    classes: list[Class] = field(default_factory=list)
    functions: list[Callable] = field(default_factory=list)
    statements: list[ast.stmt] = field(default_factory=list)  # all of them, in order, for the stub


def decorators(node: ast.FunctionDef | ast.ClassDef) -> list[str]:
    """`setter` for `@name.setter`."""
    return [ast.unparse(each).rpartition(".")[2] for each in node.decorator_list]


def _check_parameters(declared: Callable, c_parameters: str) -> None:
    actual = [each.name for each in parse_parameters(re.sub(r"\bUNUSED\b", "", c_parameters))[1:]]
    expected = declared.names + ([declared.rest, "count"] if declared.rest else [])
    if actual != expected:
        raise DescriptionError(f"after its first, the parameters of {declared.c_name} must be {expected}")


def _add_block(source: SourceFile, statements: list[ast.stmt], c_name: str, c_parameters: str) -> None:
    last = statements[-1]
    source.classes += [Class(each) for each in statements if isinstance(each, ast.ClassDef)]
    if not isinstance(last, ast.FunctionDef):
        source.statements += statements
        return
    if not c_name:
        raise DescriptionError(f"a static function must follow the declaration of {last.name}")
    # Of several overloads, the first gives the defaults.
    first = next(each for each in statements if isinstance(each, ast.FunctionDef))
    declared = Callable(first, c_name)
    _check_parameters(declared, c_parameters)
    if declared.is_member:
        source.classes[-1].members.append(declared)
        source.classes[-1].node.body += statements
    else:
        source.functions.append(declared)
        source.statements += statements


def read(text: str, name: str) -> SourceFile:
    """`name` is the file's, for errors."""
    source = SourceFile()
    for block in _BLOCK.finditer(text):
        try:
            statements = ast.parse(re.sub(r"^/// ?", "", block[1], flags=re.M)).body
            _add_block(source, statements, block[2], block[3])
        except (DescriptionError, SyntaxError) as error:
            line = text.count("\n", 0, block.start()) + 1
            raise DescriptionError(f"{name}:{line}: {error}") from None
    return source
