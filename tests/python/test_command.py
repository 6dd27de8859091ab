"""`cupric run` and `cupric path`."""

import os
import shutil
import signal
import sys
from pathlib import Path

import cupric
import pytest
from support import CUPRIC, output_of, python, run

PRINT_CUFILE = python("""
    import ctypes
    library, version = ctypes.CDLL("libcufile.so.0"), ctypes.c_int()
    library.cuFileGetVersion(ctypes.byref(version))
    files = {line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "libcufile" in line}
    print(version.value, *files)
""")


def test_paths():
    assert Path(output_of([*CUPRIC, "path", "include"]), "cupric/cupric.h").is_file()
    assert Path(output_of([*CUPRIC, "path", "cmake"]), "cupricConfig.cmake").is_file()
    assert Path(output_of([*CUPRIC, "path", "pkgconfig"]), "cupric.pc").is_file()
    assert run([*CUPRIC, "path", "nothing"]).returncode == 2


def test_run_serves_our_libcufile():
    assert output_of([*CUPRIC, "run", *PRINT_CUFILE]) == "1170 " + output_of([*CUPRIC, "path", "cufile"])


def test_run_from_a_folder_with_a_space(tmp_path):
    package = shutil.copytree(Path(cupric.__file__).parent, tmp_path / "my site/cupric")
    done = run([*CUPRIC, "run", *PRINT_CUFILE], PYTHONPATH=package.parent)
    assert (done.stdout, done.stderr) == (f"1170 {package}/lib/libcufile.so.0\n", "")


@pytest.mark.parametrize("lead", [[], ["--"]])
def test_arguments_arrive_untouched(lead):
    arguments = ["--cpu", "--", "-h", "a b", "$HOME", ""]
    assert output_of([*CUPRIC, "run", *lead, "printf", "[%s]", *arguments]) == "".join(
        f"[{a}]" for a in arguments
    )


def test_cpu_flag():
    assert output_of([*CUPRIC, "run", "--cpu", "printenv", "CUPRIC_DEVICE"], CUPRIC_DEVICE="gpu") == "cpu"
    assert run([*CUPRIC, "run", "printenv", "CUPRIC_DEVICE"], CUPRIC_DEVICE=None).stdout == ""


def test_nesting_keeps_the_users_preloads_and_adds_ours_once():
    value = output_of([*CUPRIC, "run", *CUPRIC, "run", "printenv", "LD_PRELOAD"], LD_PRELOAD="libm.so.6")
    assert [os.path.basename(entry) for entry in value.split(":")] == ["libcufile.so.0", "libm.so.6"]


def test_exit_status_and_signals_are_the_commands():
    assert run([*CUPRIC, "run", "sh", "-c", "exit 42"]).returncode == 42
    assert run([*CUPRIC, "run", "sh", "-c", "kill -PIPE $$"]).returncode == -signal.SIGPIPE


def test_commands_that_cannot_run():
    done = run([*CUPRIC, "run", "no-such-program"])
    assert (done.returncode, done.stderr) == (
        127,
        "cupric: cannot run no-such-program: No such file or directory\n",
    )
    assert run([*CUPRIC, "run", os.path.dirname(sys.executable)]).returncode == 126
    assert "a command is needed" in run([*CUPRIC, "run", "--cpu"]).stderr


@pytest.mark.parametrize("command", [[], ["run"], ["doctor"], ["path"]])
def test_help_and_version(command):
    assert output_of([*CUPRIC, *command, "--version"]) == f"cupric {cupric.__version__}"
    assert output_of([*CUPRIC, *command, "--help"]).startswith(" ".join(["usage: cupric", *command, "["]))


def test_no_arguments_give_the_help():
    assert output_of(CUPRIC) == output_of([*CUPRIC, "--help"])


def test_run_names_a_python_that_the_extension_was_not_built_for(tmp_path):
    package = shutil.copytree(Path(cupric.__file__).parent, tmp_path / "cupric")
    next(package.glob("_native.*.so")).rename(package / "_native.cpython-99-x86_64-linux-gnu.so")
    done = run([*CUPRIC, "run", *python("import cuda.core")], PYTHONPATH=tmp_path)
    assert "Cupric was built for another version of Python" in done.stderr
