"""Devices, streams, memory, programs and launches."""

from cupric._native import Buffer, Device, Kernel, LaunchConfig, ObjectCode, Program, Stream, launch
from cupric.core._options import ProgramOptions, StreamOptions

__all__ = [
    "Buffer",
    "Device",
    "Kernel",
    "LaunchConfig",
    "ObjectCode",
    "Program",
    "ProgramOptions",
    "Stream",
    "StreamOptions",
    "launch",
]

# The release of cuda-core whose behaviour this follows; programs compare against it.
__version__ = "1.2.0"
