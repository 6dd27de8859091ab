"""The installed C library: its headers, its exports, and building against it."""

import re
from pathlib import Path

import cupric
import pytest
from support import CUPRIC, ROOT, output_of

PACKAGE = Path(cupric.__file__).parent
HEADERS = sorted((ROOT / "include/cupric").glob("*.h"))


def exports(library):
    lines = output_of(["nm", "--dynamic", "--defined-only", PACKAGE / "lib" / library]).splitlines()
    return {line.split()[2].partition("@")[0] for line in lines if line.split()[1] != "A"}


@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11")])
def test_each_header_compiles_alone(language, standard):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    output_of(["cc", "-x", language, *flags, "-I", PACKAGE / "include", *HEADERS])


CUFILE_PROGRAM = """
    #include <cufile.h>
    #include <stdio.h>
    int main(void) {
        CUfileError_t closed = cuFileDriverClose();
        printf("%d %d %zu %s", IS_CUFILE_ERR(closed.err), IS_CUDA_ERR(closed), sizeof(CUfileStatsLevel3_t),
               CUFILE_ERRSTR(closed.err));
        return CU_FILE_CUDA_ERR(closed) != CUDA_SUCCESS;
    }
"""
CUFILE_OUTPUT = "1 0 5000 the cuFile driver is not open"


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
    assert exports("libcufile.so.0") == set(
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


def build_and_run_example(folder, *options):
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(outside C)
        find_package(cupric REQUIRED)
        foreach(name histogram launch link graph)
            add_executable(${{name}} "{ROOT}/examples/${{name}}.c")
            target_link_libraries(${{name}} cupric::cupric)
        endforeach()
        add_executable(files files.c)
        target_link_libraries(files cupric::cufile)
    """)
    (folder / "files.c").write_text(CUFILE_PROGRAM)
    output_of(["cmake", "-S", ".", "-B", "outside", *options], cwd=folder)
    output_of(["cmake", "--build", "outside"], cwd=folder)
    assert output_of([folder / "outside/files"]) == CUFILE_OUTPUT
    (folder / "file").write_bytes(b"abc")
    assert re.search(r"^60-6f #+ 3$", output_of([folder / "outside/histogram", folder / "file"]), re.M)
    assert output_of([folder / "outside/launch"]).startswith(f"sum: {2 * sum(range(100_000))}\ntime: ")
    assert output_of([folder / "outside/link"]) == "0 1 4 9 16 25\n1 2 4 8 16 32"
    assert output_of([folder / "outside/graph"]) == "after 50 replays: 500\nafter 2 replays: 20500"


def test_outside_project_uses_the_python_package(tmp_path):
    build_and_run_example(tmp_path, "-Dcupric_DIR=" + output_of([*CUPRIC, "path", "cmake"]))


def test_outside_project_uses_a_plain_cmake_build(tmp_path):
    output_of(
        ["cmake", "-S", ROOT, "-B", "build", "-DCUPRIC_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None"], cwd=tmp_path
    )
    output_of(["cmake", "--build", "build", "--parallel", "4"], cwd=tmp_path)
    output_of(["cmake", "--install", "build", "--prefix", "prefix"], cwd=tmp_path)
    build_and_run_example(tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
