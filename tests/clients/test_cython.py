"""One extension, compiled against NVIDIA's .pxd files and against ours."""

import re
import sysconfig
from pathlib import Path

import pytest
from cuda import pathfinder
from cuda.bindings import driver

from tests.clients.hosting import IS_FETCHED, PACKAGE, PROGRAMS, PYTHON, results_of, under_cupric
from tests.docs.snippets import snippets_of
from tests.support import CUPRIC, ROOT, output_of, path_with, python, run

pytestmark = [pytest.mark.client("Cython"), pytest.mark.uninstrumented]

LIBRARIES = sorted(path.stem for path in (ROOT / "api").glob("*.api"))


def headers():
    if IS_FETCHED:
        return ROOT / "build/conformance/include"
    return Path(pathfinder.find_nvidia_binary_utility("nvcc")).resolve().parents[1] / "include"


def build(source, folder, whose):
    """NVIDIA's cycufile.pxd needs C++ and their cufile.h. Ours needs neither."""
    generated, flags = folder / f"{source.stem}.c", ["-I", headers(), "-I", sysconfig.get_path("include")]
    if whose == "ours":
        options = ["-I", output_of([*CUPRIC, "path", "cython"])]
        compiler = ["cc", "-Werror", "-I", PACKAGE / "include/cupric/compat"]
    else:
        options, compiler = ["--cplus"], ["c++"]
    output_of([PYTHON, "-m", "cython", "-3", *options, source, "-o", generated], cwd=folder)
    output_of([*compiler, *flags, "-shared", "-fPIC", generated, "-o", folder / f"{source.stem}.so"])
    return folder


def has_nvidias_files():
    code = "import os, sys; print(any(os.path.exists(f'{p}/cuda/bindings/driver.pxd') for p in sys.path))"
    return IS_FETCHED or output_of([PYTHON, "-c", code]) == "True"


@pytest.fixture(scope="module", params=["ours", "nvidias"] if has_nvidias_files() else ["ours"])
def caller(request, tmp_path_factory):
    folder = build(PROGRAMS / "caller.pyx", tmp_path_factory.mktemp(request.param), request.param)
    assert ("CUFILE_LOADING_ERROR" in (folder / "caller.c").read_text()) == (request.param == "nvidias")
    return folder


def test_calls_all_seven_libraries(caller, tmp_path):
    (tmp_path / "text").write_text("HAL")
    uses = [f"cuda.bindings.cy{name}" for name in LIBRARIES]
    results = results_of("use_cython.py", tmp_path / "text", uses=uses, PYTHONPATH=path_with(caller))
    assert results["result"] == "IBM"
    assert results["engine"] == {"read": 3, "written": 0}
    assert results["nvvm"][0] == results["nvvm"][1]
    assert results["extent"] == {"width": 3, "height": 5, "depth": 7}
    assert results["reused"] > 0


def test_a_missing_library_raises_even_without_the_gil(caller, tmp_path):
    code = """
        import caller
        for kind in ["driver", "runtime", "nvrtc", "nvvm", "text", "struct", "count", "void"]:
            try:
                caller.call_without_gil(kind)
            except Exception as error:
                print(type(error).__name__, "absent" in str(error))
    """
    variables = {f"CUPRIC_{name.upper()}_LIBRARY": tmp_path / "absent" for name in LIBRARIES}
    command = under_cupric("env", "CUPRIC_DEVICE=gpu", "CUPRIC_CUFILE=absent", PYTHON, *python(code)[1:])
    lines = output_of(command, PYTHONPATH=path_with(caller), **variables).splitlines()
    assert lines == ["DynamicLibNotFoundError True"] * 5 + ["ValueError True"] * 3


def test_the_ordinary_bindings_load_none_of_it():
    code = """
        import sys
        from cuda import core
        from cuda.bindings import cufile, driver, nvfatbin, nvjitlink, nvrtc, nvvm, runtime
        print("cupric._cython" in sys.modules)
    """
    assert output_of([*CUPRIC, "run", *python(code)]) == "False"


if IS_FETCHED:  # the machine's own headers may be older than api/

    def test_cimporting_a_python_class_names_the_gap(tmp_path):
        (tmp_path / "classy.pyx").write_text("from cuda.bindings.driver cimport CUstream\n")
        build(tmp_path / "classy.pyx", tmp_path, "nvidias")
        done = run(under_cupric(PYTHON, "-c", "import classy"), PYTHONPATH=path_with(tmp_path))
        assert "cannot be cimported, only what is in cuda.bindings.cydriver" in done.stderr

    def test_every_declaration_compiles_and_every_function_imports(tmp_path):
        lines, count = [], 0
        for name in LIBRARIES:
            text = Path(output_of([*CUPRIC, "path", "cython"]), f"cuda/bindings/cy{name}.pxd").read_text()
            lines.append(f"from cuda.bindings cimport cy{name}")
            functions = re.findall(r"^cdef .*?(\w+)\(", text, re.M)
            lines += [f"take(<size_t>&cy{name}.{function})" for function in functions]
            types = re.findall(r"^ *(?:cdef (?:struct|union|enum) |ctypedef [^(\"\n]*?)(\w+):?$", text, re.M)
            incomplete = {"sockaddr_t", *re.findall(r"cdef struct (\w+)$", text, re.M)}
            lines += [f"take(sizeof(cy{name}.{t}))" for t in types if t not in incomplete and "__" not in t]
            count += len(functions)
        head = ["cdef size_t taken = 0", "cdef void take(size_t word) noexcept:"]
        head += ["    global taken", "    taken += word != 0"]
        (tmp_path / "everything.pyx").write_text("\n".join([*head, *lines, "print(taken)", ""]))
        build(tmp_path / "everything.pyx", tmp_path, "ours")
        printed = output_of(under_cupric(PYTHON, "-c", "import everything"), PYTHONPATH=path_with(tmp_path))
        assert int(printed) == len(lines) - len(LIBRARIES) > count > 950


def test_the_manuals_snippet(tmp_path):
    (tmp_path / "page.pyx").write_text(snippets_of(ROOT / "docs/reference/cython.md")[0].code)
    build(tmp_path / "page.pyx", tmp_path, "ours")
    command = under_cupric(PYTHON, "-c", "import page; print(page.driver_version())")
    assert output_of(command, cwd=tmp_path) == str(driver.cuDriverGetVersion()[1])
