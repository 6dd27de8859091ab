"""No value crashes cuda.core or cupric.io, is quietly altered, or gets an error that hides the cause."""

import inspect
import json

import pytest
from cupric import core, io
from cupric.core._module import KernelOccupancy

from tests.support import output_of_module

pytestmark = pytest.mark.properties

# An abstract class, and enums.
NOT_TRIED = {"MemoryResource", "MemcpyOverlapMode", "MemcpySrcAccessOrder"}


def arguments_of_everything():
    for module in (core, core.graph, core.utils, io):
        for name in set(module.__all__) - NOT_TRIED:
            yield from arguments_of(name, getattr(module, name))
    yield from arguments_of("KernelOccupancy", KernelOccupancy)


def arguments_of(name, function):
    if inspect.isclass(function):
        for method in dir(function):
            if not method.startswith("_") or method == "__dlpack__":
                yield from arguments_of(method, getattr(function, method))
    if callable(function):
        try:
            parameters = inspect.signature(function).parameters
        except ValueError:  # a class with no constructor
            return
        yield from (f"{name} {each}" for each in parameters if each not in ("self", "args", "kwargs"))


def test_every_argument_option_and_attribute(tmp_path):
    report = json.loads(output_of_module("tests.core.try_arguments", cwd=tmp_path, CUPRIC_DEVICE="cpu"))
    print(f"{len(report['tried'])} arguments, options and attributes; {report['count']} trials")
    assert report["faults"] == {}
    assert set(arguments_of_everything()) - set(report["tried"]) == set()
