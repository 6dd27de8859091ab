"""`cupric run` and `cupric path`."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cupric
import pytest

from tests.support import CUPRIC, output_of, python, run

pytestmark = pytest.mark.slow_under_asan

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
    arguments = ["--cpu", "--", "-h", "a b", "$HOME", "", "--=x", "--ver"]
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


def alone_and_under(command, **options):
    """The status and the output, as bytes, of a command that must behave alike under `cupric run`."""
    alone, under = (
        subprocess.run([*front, *command], capture_output=True, timeout=600, **options)
        for front in ((), (*CUPRIC, "run", "--cpu"))
    )
    assert (under.returncode, under.stdout, under.stderr) == (alone.returncode, alone.stdout, alone.stderr)
    return alone.returncode, alone.stdout


def build(path, source, *flags):
    subprocess.run(["cc", *flags, "-o", path, "-x", "c", "-"], input=source, text=True, check=True)
    return path


@pytest.mark.parametrize("variable", ["PYTHONPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH"])
def test_lists_keep_their_empty_entries_and_gain_none(variable):
    # The interpreter and Cupric may themselves be found through these.
    needed = os.environ.get(variable)
    for value in (":a", "a::b:", ":", "a") + (() if needed else ("", None)):
        value = f"{needed}:{value}" if needed else value
        found = output_of([*CUPRIC, "run", "--cpu", "printenv", variable], **{variable: value})
        assert found.split(":")[1:] == (value.split(":") if value else [])


def test_environment_is_not_pythons_own():
    kept = {name: value for name, value in os.environb.items() if not name.startswith((b"LC_", b"LANG"))}
    odd = kept | {b"odd \xff.name": b"\xfe=\n"}
    for locale in ({}, {b"LC_CTYPE": b"C"}):
        status, output = alone_and_under([b"printenv", b"odd \xff.name", b"LC_CTYPE"], env=odd | locale)
        assert (status, output) == ((0, b"\xfe=\n\nC\n") if locale else (1, b"\xfe=\n\n"))


def test_script_with_no_first_line_and_undecodable_bytes(tmp_path):
    script = tmp_path / os.fsdecode(b"script \xff")
    script.write_text('printf "%s" "$1"; exit 3\n')
    script.chmod(0o755)
    variables = os.environ | {"PATH": f"{os.environ['PATH']}:{tmp_path}"}
    for name in (script, script.name):
        assert alone_and_under(["env", name, b"\xc3("], env=variables) == (3, b"\xc3(")
        done = subprocess.run([*CUPRIC, "run", name, b"\xc3("], env=variables, capture_output=True)
        assert (done.returncode, done.stdout) == (3, b"\xc3(")


@pytest.mark.parametrize("ignored", [(), (signal.SIGINT, signal.SIGHUP)])
def test_signal_dispositions_and_mask_are_inherited(ignored):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    _, output = alone_and_under(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], preexec_fn=prepare)
    blocked, ignoring = (int(line.split()[1], 16) for line in output.splitlines())
    assert blocked >> signal.SIGUSR1 - 1 & 1 and all(ignoring >> number - 1 & 1 for number in ignored)


def test_users_own_sitecustomize_is_the_one_that_python_has(tmp_path):
    show = python(
        "import sys; print(getattr(sys.modules.get('sitecustomize'), '__file__', None), sys.path[1:3])"
    )
    variables = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', tmp_path / 'more')}"}
    alone_and_under(show, env=variables)
    (tmp_path / "sitecustomize.py").write_text("")
    assert str(tmp_path / "sitecustomize.py").encode() in alone_and_under(show, env=variables)[1]


OVERFLOW = """
    #include <stdlib.h>
    int main(int count, char **words) { char *volatile bytes = malloc(1); return count > 1 ? bytes[1] : 0; }
"""


@pytest.mark.parametrize(
    "own_defaults", ["", 'const char *__asan_default_options(void) { return "exitcode=9"; }']
)
def test_program_with_address_sanitizer_starts_and_checks(own_defaults, tmp_path):
    program = build(tmp_path / "program", OVERFLOW + own_defaults, "-fsanitize=address")
    grandchild = [*CUPRIC, "run", "sh", "-c", 'sh -c \'"$0" "$@"; exit $?\' "$0" "$@"; exit $?', program]
    variables = {"ASAN_OPTIONS": "detect_leaks=0", "LSAN_OPTIONS": None, "UBSAN_OPTIONS": None}
    assert run(grandchild, **variables).returncode == 0
    done = run([*grandchild, "overflow"], **variables)
    assert done.returncode == (9 if own_defaults else 1) and "heap-buffer-overflow" in done.stderr
    if not own_defaults:
        assert run([*CUPRIC, "run", "env", "ASAN_OPTIONS=detect_leaks=0", program]).returncode == 0


def test_static_program(tmp_path):
    assert alone_and_under([build(tmp_path / "program", "int main(void) { return 5; }", "-static")])[0] == 5


def test_nothing_is_preloaded_into_a_program_for_another_machine(tmp_path):
    """The kernel refuses this file, so the shell runs it, from its second line."""
    program = tmp_path / "program"
    program.write_bytes(b'\x7fELF\x01\x01 2>/dev/null #         \necho "[$LD_PRELOAD] $LD_LIBRARY_PATH"\n')
    program.chmod(0o755)
    folder = os.path.dirname(output_of([*CUPRIC, "path", "cufile"]))
    assert output_of([*CUPRIC, "run", program], LD_PRELOAD=None).startswith(f"[] {folder}")
