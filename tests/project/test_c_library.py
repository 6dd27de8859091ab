"""The installed C library: its headers and its exports."""

import re
import shlex
from pathlib import Path

import cupric
import pytest

from tests.support import CUFILE_OUTPUT, CUFILE_PROGRAM, ROOT, output_of

pytestmark = pytest.mark.uninstrumented

PACKAGE = Path(cupric.__file__).parent
HEADERS = sorted((ROOT / "include/cupric").glob("*.h"))


def exports(library):
    lines = output_of(["nm", "--dynamic", "--defined-only", PACKAGE / "lib" / library]).splitlines()
    return {line.split()[2].partition("@")[0] for line in lines if line.split()[1] != "A"}


@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11")])
def test_each_header_compiles_alone(language, standard):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    output_of(["cc", "-x", language, *flags, "-I", PACKAGE / "include", *HEADERS])


@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11")])
def test_cufile_header_needs_no_toolkit(language, standard, tmp_path):
    (tmp_path / "program").write_text(CUFILE_PROGRAM)
    flags = [
        f"-std={standard}",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-I",
        PACKAGE / "include/cupric/compat",
    ]
    library = [f"-L{PACKAGE}/lib", "-l:libcufile.so.0", f"-Wl,-rpath,{PACKAGE}/lib"]
    output_of(["cc", "-x", language, *flags, "program", *library], cwd=tmp_path)
    assert output_of([tmp_path / "a.out"]) == CUFILE_OUTPUT


def test_exports_are_what_the_headers_declare():
    declared = {
        name for path in HEADERS for name in re.findall(r"^CUPRIC_API [^(]*?(\w+)\(", path.read_text(), re.M)
    }
    assert {name for name in exports("libcupric.so.0") if not name.startswith("cupric__")} == declared
    assert exports("libcufile.so.0") - {"__asan_default_options"} == set(
        re.findall(r"^function \w+ (\w+)", (ROOT / "api/cufile.api").read_text(), re.M)
    )
    assert exports("libcupric_cpu.so.0") == {"cupric_cpu_get_proc_address", "cupric_cpu_get_runtime_function"}


@pytest.mark.parametrize("library", ["libcupric.so.0", "libcufile.so.0", "libcupric_cpu.so.0"])
def test_libraries_need_only_the_c_library_and_each_other(library):
    dynamic = output_of(["readelf", "--dynamic", PACKAGE / "lib" / library])
    needed = set(re.findall(r"Shared library: \[(?:lib)?([a-z]+)", dynamic))
    assert needed <= {"c", "m", "dl", "pthread", "ld", "cupric"}
    assert f"Library soname: [{library}]" in dynamic
    assert "NODELETE" in dynamic


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("launch", f"sum: {2 * sum(range(100_000))}\ntime: .*"),
        ("link", "0 1 4 9 16 25\n1 2 4 8 16 32"),
        ("graph", "after 50 replays: 500\nafter 2 replays: 20500"),
    ],
    ids=["launch", "link", "graph"],
)
def test_examples_run_on_the_installed_library(name, output, tmp_path):
    flags = output_of(["pkg-config", "--cflags", "--libs", PACKAGE / "lib/pkgconfig/cupric.pc"])
    output_of(["cc", ROOT / f"examples/{name}.c", "-o", tmp_path / name, *shlex.split(flags)])
    assert re.fullmatch(output, output_of([tmp_path / name]), re.S)
