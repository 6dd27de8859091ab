"""How Cython spells the types and functions of api/.

An extension compares each function's signature, as text, with the name of its capsule. So the spelling has to
be the one that Cython derives from NVIDIA's .pxd files, and from ours.
"""

import re
from dataclasses import dataclass

from declaration import Declaration, join
from description import Enum, Function, Library, Record, Type, Typedef
from rules import Rules, raises

# Cython defines these types itself, under mangled names. They would need the headers of a graphics stack
# or of the profiler, or are macros in C.
_OWN_TYPES = re.compile(
    r"(CU|cuda)?(GL|Egl|egl|EGL|Vdp)\w+|CUoutput_mode|cuda(Stream|KernelNode)Attr(ID|Value)"
)

# Libraries whose headers an extension does not need.
_HEADERLESS = ("nvfatbin", "nvjitlink", "nvvm")
_NOT_LOADED = -42  # their extra status

_FAILED_STATUS = {
    "CUresult": "CUDA_ERROR_NOT_FOUND",
    "cudaError_t": "cudaErrorCallRequiresNewerDriver",
    "nvrtcResult": "NVRTC_ERROR_INVALID_INPUT",
}

# Where NVIDIA's files depart from the preprocessed header: by function, the type that they put in its place.
_STREAM_ATTRIBUTE = {"cudaLaunchAttribute": "cudaStreamAttr"}
_NODE_ATTRIBUTE = {"cudaLaunchAttribute": "cudaKernelNodeAttr"}
_RESPELLINGS = {
    "cudaStreamGetAttribute": _STREAM_ATTRIBUTE,
    "cudaStreamSetAttribute": _STREAM_ATTRIBUTE,
    "cudaGraphKernelNodeGetAttribute": _NODE_ATTRIBUTE,
    "cudaGraphKernelNodeSetAttribute": _NODE_ATTRIBUTE,
    "cudaMemcpyBatchAsync": {"^void": "const void"},
}
FUNCTION_TYPE = "VdpGetProcAddress"  # api/ gives this name to the pointer


@dataclass
class Failure:
    """What a function returns after it has raised."""

    in_c: str
    clause: str


def needs_header(library: Library) -> bool:
    return library.name not in _HEADERLESS


def is_own(name: str) -> bool:
    return bool(_OWN_TYPES.fullmatch(name))


def loading_error(library: Library) -> dict[str, int]:
    """The enumerator that a headerless library's status gains."""
    return {f"_{library.notes['status'].upper()}_INTERNAL_LOADING_ERROR": _NOT_LOADED}


def exported_names(function: Function) -> list[str]:
    return [function.name, *filter(None, function.notes.get("also", "").split(","))]


def parameters_of(function: Function) -> list[Declaration]:
    """With the types that Cython is told."""
    changes = {r"\*\s*const": "*", FUNCTION_TYPE: f"{FUNCTION_TYPE} *"} | _RESPELLINGS.get(function.name, {})
    parameters = []
    for parameter in function.parameters:
        spelled = parameter.type if parameter.parameters is None else "void *"
        for pattern, replacement in changes.items():
            spelled = re.sub(pattern, replacement, spelled)
        parameters.append(Declaration(spelled.replace("* *", "**"), parameter.name))
    return parameters


class CythonNames:
    def __init__(self, rules: Rules, library: Library) -> None:
        self.rules, self.library = rules, library

    def tag(self, item: Type) -> str | None:
        """The name under which C knows it after `enum`, `struct` or `union`; None if we use a typedef."""
        if isinstance(item, Typedef):
            return None
        if raises(self.library) and (isinstance(item, Enum) or item.name.endswith("_t")):
            return None
        tag = item.notes.get("tag", item.name)
        is_taken = tag != item.name and tag in self.rules.items  # Cython has one namespace for both
        return None if tag == "none" or is_taken else tag

    def failure(self, function: Function) -> Failure:
        result = function.result.type
        if result in _FAILED_STATUS:
            return Failure(_FAILED_STATUS[result], f"except? {_FAILED_STATUS[result]}")
        if function.result.stars:
            return Failure("NULL", "except? NULL")
        if result == "void":
            return Failure("", "except *")
        if isinstance(self.rules.root(result), Enum):
            return Failure(f"({result}){_NOT_LOADED}", f"except? {min(loading_error(self.library))}")
        if isinstance(self.rules.root(result), Record):
            # Only C++ can compare structs, so our files test for an exception after every call.
            members = "-1, -1" if result == self.library.notes["status"] else "0"
            return Failure(f"({result}){{{members}}}", "except *")
        return Failure("-1", "except? -1")

    def signature(self, function: Function) -> str:
        parameters = ", ".join(map(self._spell, parameters_of(function))) or "void"
        return join(self._spell(function.result), f"({parameters})")

    def _spell(self, declaration: Declaration) -> str:
        head, star, rest = declaration.type.partition("*")
        spelled = self._spell_base(declaration.base) + (" const" if "const" in head.split() else "")
        return f"{spelled} {star}{rest}".rstrip()

    def _spell_base(self, name: str) -> str:
        if name not in self.rules.items:
            renamed = {"unsigned": "unsigned int", "ssize_t": "Py_ssize_t"}
            return renamed.get(name, name.replace("long long", "PY_LONG_LONG"))
        item = self.rules.items[name][0]
        module = f"cy{self.library.name}"
        in_c = f"__pyx_t_4cuda_8bindings_{len(module)}{module}_{name}" if is_own(name) else name
        if self.tag(item) != name:
            return in_c
        return f"{item.keyword if isinstance(item, Record) else 'enum'} {in_c}"
