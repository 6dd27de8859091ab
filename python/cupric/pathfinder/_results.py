"""What the searches give. `found_via` names the kind of place, such as "site-packages" or "conda"."""

from dataclasses import dataclass


@dataclass
class LoadedDL:
    """A library in this process. `_handle_uint` is its dlopen handle, which is shared: never close it."""

    abs_path: str | None
    was_already_loaded_from_elsewhere: bool
    _handle_uint: int
    found_via: str


@dataclass
class LocatedHeaderDir:
    """A folder to put on the include path."""

    abs_path: str | None
    found_via: str


@dataclass(frozen=True)
class LocatedStaticLib:
    """An archive to link with."""

    name: str
    abs_path: str
    filename: str
    found_via: str


@dataclass(frozen=True)
class LocatedBitcodeLib:
    """A file of LLVM bitcode."""

    name: str
    abs_path: str
    filename: str
    found_via: str
