"""Includes point one way, no folders include each other, and public headers include nothing private."""

import graphlib
import os
import re
from pathlib import PurePosixPath

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.uninstrumented

# What each layer may include besides itself. A file's layer is the longest of these that leads to it.
BELOW = {
    "base": "",
    "image": "base",
    "loader": "base",
    "core": "image loader base",
    "file": "loader base",
    "file/cufile": "file loader base",
    "ptx": "base",
    "runtime": "base",
    "cpu": "runtime ptx image base",
    "python": "core file/cufile file loader base",
    "cython": "loader base",
    "shim": "cpu file/cufile base",
}
# Headers that lie outside their layer's folder. The other public ones are the core's.
ELSEWHERE = {
    "include/cupric/status.h": "base",
    "include/cupric/loader.h": "loader",
    "include/cupric/file.h": "file",
    "include/cupric/compat/cufile_messages.h": "file/cufile",
    "src/file/cufile.h": "file/cufile",
}
# These know nothing of NVIDIA's APIs, whose declarations are generated.
WITHOUT_VENDOR_TYPES = ("base", "image", "ptx")
# The only headers of other people's, beyond the C library's, and who may have them.
FOREIGN = {"Python.h": ("src/python/", "src/cython/"), "cuda.h": ("include/cupric/compat/",)}


def layer_of(path):
    if path in ELSEWHERE:
        return ELSEWHERE[path]
    if path.startswith("include/"):
        return "core"
    layers = [layer for layer in BELOW if path.startswith(f"src/{layer}/")]
    assert layers, f"{path} is in no layer"
    return max(layers, key=len)


def resolve(name, path):
    for folder in (PurePosixPath(path).parent, "include", "src"):
        if (ROOT / folder / name).exists():
            return os.path.normpath(f"{folder}/{name}")
    return None


def is_allowed(name, path):
    header = resolve(name, path)
    if name in FOREIGN:
        return path.startswith(FOREIGN[name])
    if not path.startswith("src/"):
        return header.startswith("include/") if header else not name.startswith("generated/")
    if name.startswith("generated/"):
        return layer_of(path) not in WITHOUT_VENDOR_TYPES
    return not header or layer_of(header) in (layer_of(path), *BELOW[layer_of(path)].split())


def includes(text):
    return re.findall(r'^\s*#\s*include\s*[<"](.*?)[">]', text, re.M)


def offences(path, text):
    return [f"{path} includes {name}" for name in includes(text) if not is_allowed(name, path)]


def files_in(folder):
    files = {str(path.relative_to(ROOT)): path.read_text() for path in (ROOT / folder).rglob("*.[ch]")}
    assert files
    return files


def circle(files, node_of):
    """Nodes that include each other, or None."""
    sorter = graphlib.TopologicalSorter()
    for path, text in files.items():
        headers = filter(None, (resolve(name, path) for name in includes(text)))
        sorter.add(node_of(path), *{node_of(header) for header in headers} - {node_of(path)})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return None


def module_of(path):
    """A source file and its header are one module."""
    return os.path.splitext(path)[0]


@pytest.mark.parametrize("folder", ["src", "include", "examples"])
def test_includes(folder):
    assert [each for path, text in files_in(folder).items() for each in offences(path, text)] == []


def test_no_circle_between_folders():
    assert circle(files_in("src"), os.path.dirname) is None


@pytest.mark.parametrize("folder", ["src/cpu", "src/runtime"])
def test_no_circle_between_modules(folder):
    assert circle(files_in(folder), module_of) is None


def test_a_circle_is_caught():
    files = {
        "src/ptx/front/a.c": '#include "ptx/machine/block.h"',
        "src/ptx/machine/a.c": '#include "ptx/front/lexer.h"',
    }
    assert circle(files, os.path.dirname) == {"src/ptx/front", "src/ptx/machine"}


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("src/base/a.c", '"loader/search/search.h"'),
        ("src/base/a.c", '"../loader/search/search.h"'),
        ("src/file/a.c", "<cupric/stream.h>"),
        ("src/file/a.c", '"cufile/json.h"'),
        ("src/core/a.c", '"cpu/device/device.h"'),
        ("src/core/a.c", "<Python.h>"),
        ("src/ptx/a.c", '"generated/driver_api.h"'),
        ("src/runtime/a.c", '"cpu/device/device.h"'),
        ("include/cupric/a.h", '"base/error.h"'),
        ("include/cupric/a.h", '"generated/driver_api.h"'),
        ("include/cupric/a.h", "<cuda.h>"),
    ],
)
def test_a_wrong_include_is_caught(path, header):
    assert offences(path, f"# include {header}\n") == [f"{path} includes {header[1:-1]}"]
