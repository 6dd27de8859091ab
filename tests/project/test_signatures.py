"""Run-time signatures and names agree with the type stubs."""

import ast
import importlib
import inspect
import pydoc
import re
import sys
from pathlib import Path

import cupric
import pytest

from tests.support import ROOT, output_of

pytestmark = pytest.mark.slow_under_asan

PACKAGE = Path(cupric.__file__).parent
MODULES = sorted(path.stem for path in (ROOT / "api").glob("*.api"))


def declared_parameters(node, classes):
    """Names, kinds and which have defaults, from a stub's function or its class's constructor."""
    if isinstance(node, ast.ClassDef):
        new = [item for item in node.body if getattr(item, "name", "") == "__new__"]
        if new:
            return declared_parameters(new[0], classes)[1:]
        return declared_parameters(classes[ast.unparse(node.bases[0]).split(".")[-1]], classes)
    required = len(node.args.args) - len(node.args.defaults)
    return [
        *((arg.arg, "POSITIONAL_OR_KEYWORD", at >= required) for at, arg in enumerate(node.args.args)),
        *((arg.arg, "KEYWORD_ONLY", True) for arg in node.args.kwonlyargs),
    ]


def is_exception(node):
    return isinstance(node, ast.ClassDef) and ast.unparse(node.bases[0]) == "Exception"


def definitions(stub):
    """By name; of overloads, the first."""
    body = reversed(ast.parse(stub.read_text()).body)
    return {node.name: node for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))}


@pytest.mark.parametrize("name", MODULES)
def test_signatures_are_the_stubs(name):
    module = importlib.import_module(f"cupric.bindings.{name}")
    own = definitions(PACKAGE / f"bindings/{name}.pyi")
    classes = definitions(PACKAGE / "_types.pyi") | definitions(PACKAGE / "bindings/driver.pyi") | own
    names = [each for each in module.__all__ if each in own and not is_exception(own[each])]
    assert names
    for each in names:
        parameters = inspect.signature(getattr(module, each)).parameters.values()
        shown = [(p.name, p.kind.name, p.default is not p.empty) for p in parameters]
        assert shown == declared_parameters(own[each], classes), each


def test_every_compiled_method_has_a_signature():
    from cupric import core
    from cupric.bindings import cufile, driver

    compiled = [getattr(core, name) for name in core.__all__ if inspect.isclass(getattr(core, name))]
    for cls in (*compiled, driver.CUstream, driver.CUuuid, cufile.Descr):
        for name, method in inspect.getmembers(cls, inspect.isroutine):
            if getattr(method, "__objclass__", object) is not object and name != "__del__":
                assert "self" in inspect.signature(method).parameters, (cls, name)


def test_help_shows_signatures():
    from cupric.bindings import driver

    text = pydoc.render_doc(driver, renderer=pydoc.plaintext)
    for expected in ("cuMemAlloc(bytesize)", "CUstream(init_value=0, _ptr=0)", "CUresult(value)"):
        assert expected in text
    assert "CUuuid(_ptr=0, *, bytes=" in text


@pytest.mark.parametrize("name", MODULES)
def test_names_are_listed_before_they_are_built(name):
    code = f"""if True:
        import cupric.bindings.{name} as module
        listed, star = [name for name in dir(module) if name[0] != "_"], {{}}
        exec("from cupric.bindings.{name} import *", star)
        print(listed, sorted(star.keys() - {{"__builtins__"}}), sep="\\n")
    """
    stub = (PACKAGE / f"bindings/{name}.pyi").read_text()
    declared = sorted(ast.literal_eval(re.search(r"^__all__ = (.*)", stub, re.M)[1]))
    assert output_of([sys.executable, "-c", code]).splitlines() == [str(declared)] * 2
