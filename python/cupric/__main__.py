"""The `cupric` command."""

import argparse
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from cupric import __version__, _run
from cupric._run import PACKAGE

_PLACES = {
    "cufile": _run.CUFILE,
    "include": PACKAGE / "include",
    "cython": PACKAGE / ".stubs",
    "cmake": PACKAGE / "lib" / "cmake" / "cupric",
    "pkgconfig": PACKAGE / "lib" / "pkgconfig",
}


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


def _split_off_command(words: list[str]) -> tuple[list[str], list[str]]:
    """Our own words, and those of the command to run, which argparse would examine and might drop."""
    for at, word in enumerate(words[1:] if words[:1] == ["run"] else [], 1):
        if word == "--" or not word.startswith("-"):
            return words[:at], words[at + (word == "--") :]
    return words, []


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
    run.add_argument("command", nargs="*", metavar="COMMAND", help="the program and its arguments")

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

    own, command = _split_off_command(sys.argv[1:])
    arguments = parser.parse_args(own or ["--help"])
    if arguments.subcommand == "path":
        print(_PLACES[arguments.what])
    elif arguments.subcommand == "doctor":
        _doctor(arguments.path, arguments.json, arguments.timeout)
    else:
        if arguments.command or not command or not command[0]:
            run.error("a command is needed")
        _run.run(command, arguments.cpu)


if __name__ == "__main__":
    main()
