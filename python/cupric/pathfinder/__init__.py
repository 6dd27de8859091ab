"""Finds NVIDIA's libraries, headers, programs, archives and bitcode: in wheels, conda or a toolkit."""

from cupric._native import DynamicLibNotAvailableError, DynamicLibNotFoundError, DynamicLibUnknownError
from cupric.pathfinder._errors import BitcodeLibNotFoundError, StaticLibNotFoundError, UnsupportedArchError
from cupric.pathfinder._search import (
    find_bitcode_lib,
    find_nvidia_binary_utility,
    find_nvidia_header_directory,
    find_static_lib,
    get_cuda_path_or_home,
    load_nvidia_dynamic_lib,
    locate_bitcode_lib,
    locate_nvidia_header_directory,
    locate_static_lib,
)
from cupric.pathfinder._search import known_files as _known_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cupric.pathfinder._results import LoadedDL, LocatedBitcodeLib, LocatedHeaderDir, LocatedStaticLib
else:
    # Hidden from type checkers, which would otherwise accept any name.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from cupric.pathfinder import _results

        return getattr(_results, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__} - {"TYPE_CHECKING"})


__all__ = [
    "SUPPORTED_BINARY_UTILITIES",
    "SUPPORTED_BITCODE_LIBS",
    "SUPPORTED_HEADERS_CTK",
    "SUPPORTED_NVIDIA_LIBNAMES",
    "SUPPORTED_STATIC_LIBS",
    "BitcodeLibNotFoundError",
    "DynamicLibNotAvailableError",
    "DynamicLibNotFoundError",
    "DynamicLibUnknownError",
    "LoadedDL",
    "LocatedBitcodeLib",
    "LocatedHeaderDir",
    "LocatedStaticLib",
    "StaticLibNotFoundError",
    "UnsupportedArchError",
    "find_bitcode_lib",
    "find_nvidia_binary_utility",
    "find_nvidia_header_directory",
    "find_static_lib",
    "get_cuda_path_or_home",
    "load_nvidia_dynamic_lib",
    "locate_bitcode_lib",
    "locate_nvidia_header_directory",
    "locate_static_lib",
]

# These two list only what the toolkit has; the functions also know products such as cuDNN and NCCL.
SUPPORTED_NVIDIA_LIBNAMES: tuple[str, ...] = tuple(_known_files("library", only_toolkit=True))
SUPPORTED_HEADERS_CTK: dict[str, str] = _known_files("header", only_toolkit=True)
SUPPORTED_BINARY_UTILITIES: tuple[str, ...] = tuple(_known_files("binary"))
SUPPORTED_STATIC_LIBS: tuple[str, ...] = tuple(_known_files("static library"))
SUPPORTED_BITCODE_LIBS: tuple[str, ...] = tuple(_known_files("bitcode library"))

# NVIDIA's current release also has it under this name.
_find_nvidia_header_directory = find_nvidia_header_directory

# The release of cuda-pathfinder whose behaviour this follows; programs compare against it.
__version__ = "1.10.2"
