"""Calls into the loader's search.

What was found is remembered; a miss never is. The result classes are imported on first use, because
`dataclasses` takes longer to import than all the rest.
"""

import os
import sys

from cupric._native import DynamicLibUnknownError, pathfinder_catalogue, pathfinder_search
from cupric.pathfinder._errors import BitcodeLibNotFoundError, StaticLibNotFoundError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, Protocol, TypeVar

    from cupric.pathfinder._results import LoadedDL, LocatedBitcodeLib, LocatedHeaderDir, LocatedStaticLib

    _P = ParamSpec("_P")
    _R_co = TypeVar("_R_co", covariant=True)

    class _Cached(Protocol[_P, _R_co]):
        def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co: ...
        def cache_clear(self) -> None: ...

    # The standard library's stub of `cache` loses the function's signature, and this one keeps it.
    def cache(user_function: Callable[_P, _R_co], /) -> _Cached[_P, _R_co]: ...
else:
    from functools import cache


def _sites() -> tuple[bytes, ...]:
    folders = [entry or os.curdir for entry in sys.path if isinstance(entry, str) and "\0" not in entry]
    return tuple(dict.fromkeys(map(os.fsencode, folders)))


class _Found:
    """What the loader's search gives. A NamedTuple would cost the import of `typing`."""

    def __init__(self, path: str, via: str, handle: int, was_loaded_elsewhere: bool) -> None:
        self.path = path
        self.via = via
        self.handle = handle  # dlopen's, for a library
        self.was_loaded_elsewhere = was_loaded_elsewhere


def _search(kind: str, name: str) -> _Found:
    if not isinstance(name, str):
        raise TypeError(f"the name of a {kind} must be str, not {type(name).__name__}")
    return _Found(*pathfinder_search(kind, name, _sites()))


def known_files(kind: str, *, only_toolkit: bool = False) -> dict[str, str]:
    """By the name of each item of a kind, the name of its newest file."""
    rows = pathfinder_catalogue(kind)
    return {name: file for name, file, in_toolkit in rows if in_toolkit or not only_toolkit}


@cache
def load_nvidia_dynamic_lib(libname: str) -> "LoadedDL":
    """Loads a library, such as "nvrtc" or "cublas", after those that it needs.

    Raises DynamicLibNotFoundError, or its subclass DynamicLibUnknownError for a name that is not known.
    """
    from cupric.pathfinder._results import LoadedDL

    try:
        found = _search("library", libname)
    except ValueError as error:
        raise DynamicLibUnknownError(*error.args) from None
    return LoadedDL(found.path, found.was_loaded_elsewhere, found.handle, found.via)


@cache
def _header(name: str) -> "LocatedHeaderDir":
    from cupric.pathfinder._results import LocatedHeaderDir

    found = _search("header", name)
    return LocatedHeaderDir(found.path, found.via)


def locate_nvidia_header_directory(libname: str) -> "LocatedHeaderDir | None":
    """Where a library's headers are, or None. Raises RuntimeError for a name that is not known."""
    try:
        return _header(libname)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise RuntimeError(*error.args) from None


def find_nvidia_header_directory(libname: str) -> str | None:
    """The path alone from locate_nvidia_header_directory."""
    located = locate_nvidia_header_directory(libname)
    return located.abs_path if located else None


@cache
def _binary(name: str) -> str:
    return _search("binary", name).path


def find_nvidia_binary_utility(utility_name: str) -> str | None:
    """The path of a program such as "nvcc", or None. Raises ValueError for a name that is not known."""
    try:
        return _binary(utility_name)
    except FileNotFoundError:
        return None


# NVIDIA's versions of these two are wrapped in functools.cache, and programs call their cache_clear().
vars(locate_nvidia_header_directory)["cache_clear"] = _header.cache_clear
vars(find_nvidia_binary_utility)["cache_clear"] = _binary.cache_clear


def _link_input(kind: str, name: str, missing: type[Exception]) -> dict[str, str]:
    """The fields of a LocatedStaticLib or a LocatedBitcodeLib."""
    try:
        found = _search(kind, name)
    except FileNotFoundError as error:
        raise missing(*error.args) from None
    return {"name": name, "abs_path": found.path, "filename": known_files(kind)[name], "found_via": found.via}


def locate_static_lib(name: str) -> "LocatedStaticLib":
    """Where an archive such as "cudadevrt" is.

    Raises StaticLibNotFoundError, or ValueError for a name that is not known.
    """
    from cupric.pathfinder._results import LocatedStaticLib

    return LocatedStaticLib(**_link_input("static library", name, StaticLibNotFoundError))


@cache
def find_static_lib(name: str) -> str:
    """The path alone from locate_static_lib."""
    return locate_static_lib(name).abs_path


def locate_bitcode_lib(name: str) -> "LocatedBitcodeLib":
    """Where a bitcode library such as "device" is.

    Raises BitcodeLibNotFoundError, or ValueError for a name that is not known.
    """
    from cupric.pathfinder._results import LocatedBitcodeLib

    return LocatedBitcodeLib(**_link_input("bitcode library", name, BitcodeLibNotFoundError))


@cache
def find_bitcode_lib(name: str) -> str:
    """The path alone from locate_bitcode_lib."""
    return locate_bitcode_lib(name).abs_path


@cache
def get_cuda_path_or_home() -> str | None:
    """$CUDA_PATH, or else $CUDA_HOME, as of the first call. Warns if they name different folders."""
    path, home = os.environ.get("CUDA_PATH"), os.environ.get("CUDA_HOME")
    if path and home and os.path.realpath(path) != os.path.realpath(home):
        import warnings

        warnings.warn(f"CUDA_PATH is {path}, but CUDA_HOME is {home}; set only one of them", stacklevel=2)
    return path or home or None
