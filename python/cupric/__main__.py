"""The `cupric` command."""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from cupric import __version__
from cupric._clients import kvikio_variables
from cupric._finder import ACTIVE_VARIABLE

_PACKAGE = Path(__file__).resolve().parent
_PLACES = {
    "cufile": _PACKAGE / "lib" / "libcufile.so.0",
    "include": _PACKAGE / "include",
    "cython": _PACKAGE / ".stubs",
    "cmake": _PACKAGE / "lib" / "cmake" / "cupric",
}


def _prepend(environment: dict[str, str], variable: str, entry: Path | str) -> None:
    others = [other for other in environment.get(variable, "").split(":") if other and other != str(entry)]
    environment[variable] = ":".join([str(entry), *others])


def _use_cpu(environment: dict[str, str]) -> None:
    environment["CUPRIC_DEVICE"] = "cpu"
    # Our libcuda.so.1, for the programs that link to the driver and for the linker that makes them.
    for variable in ("LD_LIBRARY_PATH", "LIBRARY_PATH"):
        _prepend(environment, variable, _PACKAGE / "lib" / "cupric-cpu")
    # A cubin keeps its PTX only with line information.
    flags = environment.get("NVCC_APPEND_FLAGS", "")
    if "-lineinfo" not in flags.split():
        environment["NVCC_APPEND_FLAGS"] = f"{flags} -lineinfo".lstrip()


def _environment(use_cpu: bool) -> dict[str, str]:
    if ":" in str(_PACKAGE):
        sys.exit(f"cupric: LD_PRELOAD cannot name {_PACKAGE}; install Cupric where the path has no ':'")
    environment = dict(os.environ, **{ACTIVE_VARIABLE: "1"})
    if use_cpu:
        _use_cpu(environment)
    _prepend(environment, "PYTHONPATH", _PACKAGE / "_boot")
    if not _prefers_vendor_cufile(environment):
        _preload_cufile(environment)
        environment = kvikio_variables() | environment
    return environment


def _prefers_vendor_cufile(environment: dict[str, str]) -> bool:
    try:
        from cupric import _native
    except ImportError:  # built for another Python, which the command will say if it matters
        return False
    try:
        return _native.prefers_vendor_cufile(environment.get("CUPRIC_DEVICE") == "cpu")
    except ValueError as error:
        sys.exit(f"cupric: {error}")


def _preload_cufile(environment: dict[str, str]) -> None:
    # Clients find a libcufile that is already loaded before any other, wheels included.
    library = _PLACES["cufile"]
    if " " in str(library):  # LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not
        _prepend(environment, "LD_LIBRARY_PATH", library.parent)
        _prepend(environment, "LD_PRELOAD", library.name)
    else:
        _prepend(environment, "LD_PRELOAD", library)


def _run(command: list[str], use_cpu: bool) -> NoReturn:
    environment = _environment(use_cpu)
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"cupric: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def main() -> None:
    parser = argparse.ArgumentParser(prog="cupric", description="The host side of CUDA, written in C.")
    parser.add_argument("--version", action="version", version=f"cupric {__version__}")
    commands = parser.add_subparsers(dest="subcommand", required=True)

    about_run = "run a command, children included, on Cupric's packages and libcufile"
    run = commands.add_parser(
        "run", help=about_run, description=about_run, usage="cupric run [--cpu] COMMAND..."
    )
    run.add_argument("--cpu", action="store_true", help="use the CPU device")
    run.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND", help="the program and its arguments"
    )

    about_path = "print where our libcufile, the C headers, the .pxd files or the CMake package is installed"
    commands.add_parser("path", help=about_path, description=about_path).add_argument("what", choices=_PLACES)

    arguments = parser.parse_args()
    if arguments.subcommand == "path":
        print(_PLACES[arguments.what])
        return
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command or not command[0]:
        run.error("a command is needed")
    _run(command, arguments.cpu)


if __name__ == "__main__":
    main()
