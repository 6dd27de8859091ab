"""Devices, streams, memory, programs, launches and graphs."""

from cupric._native import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    Context,
    Device,
    DeviceMemoryResource,
    Event,
    GraphMemoryResource,
    Kernel,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    ManagedBuffer,
    ManagedMemoryResource,
    MemoryResource,
    ObjectCode,
    PinnedMemoryResource,
    Program,
    Stream,
    launch,
)

__all__ = [
    "LEGACY_DEFAULT_STREAM",
    "PER_THREAD_DEFAULT_STREAM",
    "Buffer",
    "Context",
    "Device",
    "DeviceMemoryResource",
    "DeviceMemoryResourceOptions",
    "Event",
    "EventOptions",
    "GraphMemoryResource",
    "Host",
    "Kernel",
    "LaunchConfig",
    "LegacyPinnedMemoryResource",
    "Linker",
    "LinkerOptions",
    "ManagedBuffer",
    "ManagedMemoryResource",
    "ManagedMemoryResourceOptions",
    "MemoryResource",
    "ObjectCode",
    "PinnedMemoryResource",
    "PinnedMemoryResourceOptions",
    "Program",
    "ProgramOptions",
    "Stream",
    "StreamOptions",
    "launch",
]

# The release of cuda-core whose behaviour this follows; programs compare against it.
__version__ = "1.2.0"

# What is written in Python is imported on first use, because dataclasses alone cost more than the rest.
_HOMES = {"Host": "_locations", "LinkerOptions": "_compiler_options", "ProgramOptions": "_compiler_options"}
_MODULES = ("graph", "typing", "utils", "_device", "_module", "_program", "_utils")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cupric.core import graph as graph
    from cupric.core import typing as typing
    from cupric.core import utils as utils
    from cupric.core._compiler_options import LinkerOptions, ProgramOptions
    from cupric.core._locations import Host
    from cupric.core._options import (
        DeviceMemoryResourceOptions,
        EventOptions,
        ManagedMemoryResourceOptions,
        PinnedMemoryResourceOptions,
        StreamOptions,
    )
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return __import__(f"{__name__}.{name}", fromlist=["*"])
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = __import__(f"{__name__}.{_HOMES.get(name, '_options')}", fromlist=[name])
        return globals().setdefault(name, getattr(home, name))

    def __dir__() -> list[str]:
        return list({*globals(), *__all__, *_MODULES})
