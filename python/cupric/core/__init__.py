"""Devices, streams, memory, programs, launches and graphs."""

from cupric._native import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    Device,
    Event,
    Kernel,
    LaunchConfig,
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

# The module that defines each of the other names. It is imported on first use, which keeps this import quick.
_DEFINED_IN = {
    "Context": "_classes.context",
    "DeviceMemoryResource": "_classes.memory",
    "DeviceMemoryResourceOptions": "_options",
    "EventOptions": "_options",
    "GraphMemoryResource": "_classes.memory",
    "Host": "_locations",
    "LegacyPinnedMemoryResource": "_classes.memory",
    "Linker": "_classes.linker",
    "LinkerOptions": "_compiler_options",
    "ManagedBuffer": "_classes.managed_buffer",
    "ManagedMemoryResource": "_classes.memory",
    "ManagedMemoryResourceOptions": "_options",
    "MemoryResource": "_classes.memory",
    "ObjectCode": "_classes.object_code",
    "PinnedMemoryResource": "_classes.memory",
    "PinnedMemoryResourceOptions": "_options",
    "Program": "_classes.program",
    "ProgramOptions": "_compiler_options",
    "StreamOptions": "_options",
}
_MODULES = ("graph", "typing", "utils", "_device", "_module", "_program", "_utils")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cupric.core import graph as graph
    from cupric.core import typing as typing
    from cupric.core import utils as utils
    from cupric.core._classes.context import Context
    from cupric.core._classes.linker import Linker
    from cupric.core._classes.managed_buffer import ManagedBuffer
    from cupric.core._classes.memory import (
        DeviceMemoryResource,
        GraphMemoryResource,
        LegacyPinnedMemoryResource,
        ManagedMemoryResource,
        MemoryResource,
        PinnedMemoryResource,
    )
    from cupric.core._classes.object_code import ObjectCode
    from cupric.core._classes.program import Program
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
        if name not in _DEFINED_IN:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = __import__(f"{__name__}.{_DEFINED_IN[name]}", fromlist=[name])
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return list({*globals(), *__all__, *_MODULES})
