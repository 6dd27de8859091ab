"""The `cupric` command."""

import argparse
import os
import signal
import sys
from contextlib import suppress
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
    "pkgconfig": _PACKAGE / "lib" / "pkgconfig",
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
        from cupric._native import prefers_vendor_cufile

        return prefers_vendor_cufile(environment.get("CUPRIC_DEVICE") == "cpu")
    except ModuleNotFoundError:
        sys.exit(f"cupric: Cupric was built for another version of Python; install it for {sys.executable}")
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


def _doctor(path: str | None, as_json: bool, timeout: float) -> NoReturn:
    from cupric import _doctor

    # End quietly, as other commands do, on Ctrl-C and when the reader has gone.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(0 if _doctor.report(path, as_json, timeout) else 1)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 86400:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and up to 86400")


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--version", action="version", version=f"cupric {__version__}")
    parser = argparse.ArgumentParser(
        prog="cupric", description="The host side of CUDA, written in C.", parents=[common]
    )
    commands = parser.add_subparsers(dest="subcommand", required=True)

    def add_command(name: str, about: str, usage: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about, usage=usage, parents=[common])

    run = add_command(
        "run",
        "run a command, children included, on Cupric's packages and libcufile",
        "cupric run [--cpu] COMMAND...",
    )
    run.add_argument("--cpu", action="store_true", help="use the CPU device")
    run.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND", help="the program and its arguments"
    )

    doctor = add_command("doctor", "say what was found, what will be used, and how to mend what is wrong")
    doctor.epilog = "The exit status is 1 if there is a fault; warnings leave it 0."
    doctor.add_argument("--json", action="store_true", help="print one JSON object")
    doctor.add_argument(
        "--timeout", type=_seconds, default=60, metavar="SECONDS", help="the longest wait for a check (60)"
    )
    doctor.add_argument(
        "path", nargs="?", metavar="PATH", help="also read this file, or a temporary one in this folder"
    )

    path = add_command(
        "path", "print where our libcufile, C headers, .pxd files, CMake package or .pc files are"
    )
    path.add_argument("what", choices=_PLACES)

    arguments = parser.parse_args(sys.argv[1:] or ["--help"])
    if arguments.subcommand == "path":
        print(_PLACES[arguments.what])
    elif arguments.subcommand == "doctor":
        _doctor(arguments.path, arguments.json, arguments.timeout)
    else:
        command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
        if not command or not command[0]:
            run.error("a command is needed")
        _run(command, arguments.cpu)


if __name__ == "__main__":
    main()
