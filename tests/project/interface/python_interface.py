"""What Python programs and scripts can rely on, one fact to a line, worded alike by every Python."""

import contextlib
import enum
import importlib
import inspect
import io
import pkgutil
import re
import sys
from unittest import mock

import cupric
from cupric import _native
from cupric.__main__ import main
from cupric.core import _classes

from tests.project.interface.c_interface import PACKAGE
from tests.support import ROOT

# The manual names it, though it looks private.
_MORE_MODULES = ["cupric.core._utils.cuda_utils"]
_HIDDEN_MODULES = ("cupric.core._classes", "cupric._device_attributes")
_PROTOCOLS = ("cuda_stream", "dlpack", "dlpack_device", "enter", "exit", "getitem", "int", "sub")
_VARIABLE = re.compile(r'"((?:CUPRIC|CUFILE|CUDA(?!_ERROR_)|CONDA|KVIKIO|NVCC|XDG)_[A-Z_]*[A-Z])"')


def _public_modules(package):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        if not found.name.startswith("_"):
            yield from _public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def _parameters(function):
    try:
        signature = inspect.signature(function)
    except ValueError:
        return ""
    plain = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    return str(inspect.Signature(plain))


def _attribute(cls, name):
    value = getattr(cls, name)
    return name + _parameters(value) if inspect.isroutine(value) and not name.startswith("__") else name


def _is_hidden(cls):
    """A base that only shares code. Its attributes count as those of the classes that derive from it."""
    if issubclass(cls, _native.Object) and cls.__module__ == "cupric._native":
        return True
    return cls.__name__.startswith("_") or cls.__module__ in _HIDDEN_MODULES


def _own_classes(cls):
    """The class, and the hidden bases that it does not have through a visible one."""
    return [cls, *(each for base in cls.__bases__ if _is_hidden(base) for each in _own_classes(base))]


def _class(name, cls):
    bases = [
        base
        for each in _own_classes(cls)
        for base in each.__bases__
        if not _is_hidden(base) and (issubclass(cls, Exception) or base.__module__.startswith("cupric"))
    ]
    head = " ".join([name, *(f"<{base.__name__}" for base in bases)])
    if issubclass(cls, enum.Enum):
        yield " ".join([head, *(f"{key}={each.value!r}" for key, each in cls.__members__.items())])
        return
    attributes = dict.fromkeys(each for base in _own_classes(cls) for each in vars(base))
    own = [each for each in attributes if not each.startswith("_") or each.strip("_") in _PROTOCOLS]
    if cls.__module__.startswith("cupric.bindings"):
        yield " ".join([head, *own])  # tests/conformance holds their values and layouts to the headers
        return
    yield head
    if issubclass(cls, _classes.NotConstructible):
        yield f"{name}(...)"
    elif not issubclass(cls, Exception) and not getattr(cls, "_is_protocol", False):
        yield name + (_parameters(cls) or "(...)")
    yield from (
        f"{name}.{_attribute(cls, each)}"
        for each in own
        if each not in getattr(cls, "__dataclass_fields__", ())
    )


def _is_own(name, value):
    return (
        not name.startswith("_")
        and not inspect.ismodule(value)
        and getattr(value, "__module__", "cupric").startswith("cupric")
    )


def _offered(module):
    for name in getattr(module, "__all__", None) or [
        key for key, each in vars(module).items() if _is_own(key, each)
    ]:
        yield name, None if name.endswith("_dtype") else getattr(module, name)  # those need NumPy


def names():
    first_names = {}
    for module in [*_public_modules(cupric), *map(importlib.import_module, _MORE_MODULES)]:
        prefix = module.__name__.removeprefix("cupric.")
        yield f"python {prefix}"
        for name, value in _offered(module):
            full = f"python {prefix}.{name}"
            is_class = isinstance(value, type) and not hasattr(value, "__origin__")
            if not is_class and not inspect.isroutine(value):
                yield full
            elif first_names.setdefault(value, full) != full:
                yield f"{full} is {first_names[value].removeprefix('python ')}"
            else:
                yield from _class(full, value) if is_class else [full + _parameters(value)]
    # Programs meet these only as attributes and bases of the others.
    for found in pkgutil.iter_modules(_classes.__path__):
        for value in vars(importlib.import_module(f"{_classes.__name__}.{found.name}")).values():
            is_class = isinstance(value, type) and value.__module__.startswith("cupric.core")
            if is_class and value not in first_names and not _is_hidden(value):
                first_names[value] = f"python core.({value.__name__})"
                yield from _class(first_names[value], value)


def _usage(*words):
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["cupric", *words, "--help"]),
        contextlib.redirect_stdout(printed),
        contextlib.suppress(SystemExit),
    ):
        main()
    return printed.getvalue()


def commands(*words):
    usage, start = _usage(*words), " ".join(["command cupric", *words])
    yield from (f"{start} {flag}" for flag in re.findall(r"--[a-z-]+", usage))
    for choices in set(re.findall(r"\{([a-z,]+)\}", usage)):
        for choice in choices.split(","):
            yield f"{start} {choice}"
            yield from () if words else commands(choice)


def variables():
    for path in [*(ROOT / "src").rglob("*.[ch]"), *(ROOT / "python").rglob("*.py")]:
        yield from (f"variable {name}" for name in _VARIABLE.findall(path.read_text()))
    # A macro spells these.
    library = (PACKAGE / "lib/libcupric.so.0").read_bytes()
    yield from (f"variable {name.decode()}" for name in re.findall(rb"(CUPRIC_[A-Z]+_LIBRARY)\0", library))
