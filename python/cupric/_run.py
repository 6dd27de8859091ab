"""`cupric run`: the command gets what it would have got alone, and what leads it to Cupric."""

import ctypes
import errno
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from cupric._clients import kvikio_variables
from cupric._finder import ACTIVE_VARIABLE

PACKAGE = Path(__file__).resolve().parent
CUFILE = PACKAGE / "lib" / "libcufile.so.0"


def _inherited_environment() -> dict[str, str]:
    """As it was before Python's start-up changed it, which sets LC_CTYPE among other things."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    environment: dict[str, str] = {}
    for name, equals, value in (entry.partition("=") for entry in entries):
        if equals:
            environment.setdefault(name, value)
    return environment


def _prepend(environment: dict[str, str], variable: str, entry: Path | str) -> None:
    # An empty entry means the current folder, but an empty variable has no entries.
    others = value.split(":") if (value := environment.get(variable)) else []
    environment[variable] = ":".join([str(entry), *(other for other in others if other != str(entry))])


def _use_cpu(environment: dict[str, str]) -> None:
    environment["CUPRIC_DEVICE"] = "cpu"
    # Our libcuda.so.1, for the programs that link to the driver and for the linker that makes them.
    for variable in ("LD_LIBRARY_PATH", "LIBRARY_PATH"):
        _prepend(environment, variable, PACKAGE / "lib" / "cupric-cpu")
    # A cubin keeps its PTX only with line information.
    flags = environment.get("NVCC_APPEND_FLAGS", "")
    if "-lineinfo" not in flags.split():
        environment["NVCC_APPEND_FLAGS"] = f"{flags} -lineinfo".lstrip()


def _prefers_vendor_cufile(environment: dict[str, str]) -> bool:
    try:
        from cupric._native import prefers_vendor_cufile

        return prefers_vendor_cufile(environment.get("CUPRIC_DEVICE") == "cpu")
    except ModuleNotFoundError:
        sys.exit(f"cupric: Cupric was built for another version of Python; install it for {sys.executable}")
    except ValueError as error:
        sys.exit(f"cupric: {error}")


def _machine_of(path: Path | str | None) -> bytes | None:
    """The word size, byte order and processor of an ELF file."""
    with suppress(OSError):
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                header = file.read(20)
            return header[4:6] + header[18:] if header.startswith(b"\x7fELF") else None
    return None


def _offer_cufile(environment: dict[str, str], program: str) -> None:
    # The dynamic linker of a 32-bit program would complain of the preload. Its children find ours by name.
    if _machine_of(shutil.which(program)) not in (None, _machine_of(CUFILE)):
        _prepend(environment, "LD_LIBRARY_PATH", CUFILE.parent)
        return
    # Clients find a libcufile that is already loaded before any other, wheels included.
    if " " in str(CUFILE):  # LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not
        _prepend(environment, "LD_LIBRARY_PATH", CUFILE.parent)
        _prepend(environment, "LD_PRELOAD", CUFILE.name)
    else:
        _prepend(environment, "LD_PRELOAD", CUFILE)
    # src/shim/libcufile.c says the same, but a program's own __asan_default_options would hide that.
    _prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0")


def _c_array(texts: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * (len(texts) + 1))(*map(os.fsencode, texts))


def run(command: list[str], use_cpu: bool) -> NoReturn:
    if ":" in str(PACKAGE):
        sys.exit(f"cupric: LD_PRELOAD cannot name {PACKAGE}; install Cupric where the path has no ':'")
    environment = _inherited_environment() | {ACTIVE_VARIABLE: "1"}
    if use_cpu:
        _use_cpu(environment)
    _prepend(environment, "PYTHONPATH", PACKAGE / "_boot")
    if not _prefers_vendor_cufile(environment):
        _offer_cufile(environment, command[0])
        environment = kvikio_variables() | environment

    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

    # Unlike Python's, the C library's execvpe gives a script with no #! line to the shell.
    variables = _c_array([f"{name}={value}" for name, value in environment.items()])
    ctypes.CDLL(None, use_errno=True).execvpe(os.fsencode(command[0]), _c_array(command), variables)
    failure = ctypes.get_errno()
    print(f"cupric: cannot run {command[0]}: {os.strerror(failure)}", file=sys.stderr)
    sys.exit(127 if failure == errno.ENOENT else 126)
