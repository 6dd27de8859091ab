"""Prints as JSON what a package's bindings modules offer. usage: inventory.py PACKAGE"""

import importlib
import inspect
import json
import re
import sys

from tests.conformance.helpers import MODULES


def _is_public(name):
    """NVIDIA's classes for unnamed structs are numbered anew in each release, so nobody can rely on one."""
    return not name.startswith(("_", "anon_"))


def _members(cls):
    """In both packages, a struct's members are the descriptors that can be set."""
    public = (name for name in dir(cls) if not name.startswith("_"))
    return [name for name in public if hasattr(inspect.getattr_static(cls, name), "__set__")]


def _size(module, cls):
    try:
        return {"size": module.sizeof(cls)}
    except TypeError:
        return {}


def _repr(cls):
    try:
        return re.sub(r"0x[0-9a-f]{10,}", "ADDRESS", repr(cls()))
    except TypeError as error:
        return f"raised {error!r}"


def _class(module, cls):
    if hasattr(cls, "__members__"):
        values = {name: int(member) for name, member in cls.__members__.items()}
        return {"values": {name: [value, cls(value).name] for name, value in values.items()}}
    if issubclass(cls, Exception):
        return {"bases": [base.__name__ for base in cls.__mro__]}
    names = [base.__name__ for base in cls.__mro__[1:]]
    found = {f"base {name}": True for name in names if _is_public(name) and hasattr(module, name)}
    return found | {"members": _members(cls), "repr": _repr(cls)} | _size(module, cls)


def _arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters]


def _describe(module, value):
    if inspect.isclass(value):
        return _class(module, value)
    return {"arguments": _arguments(value)} if callable(value) else {"value": repr(value)}


def _is_imported(value):
    return inspect.ismodule(value) or getattr(value, "__module__", None) == "typing"


def main(package):
    found = {}
    for name in [*MODULES, "utils"]:
        module = importlib.import_module(f"{package}.bindings.{name}")
        assert module.__name__ == f"{package}.bindings.{name}"
        for item in dir(module):
            if _is_public(item) and not _is_imported(value := getattr(module, item)):
                found[f"{name}.{item}"] = _describe(module, value)
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
