"""Types for annotations, and enums whose members stand wherever their strings do."""

from enum import Enum
from typing import Protocol, TypeAlias

from cupric.bindings.driver import CUdeviceptr

__all__ = [
    "CompilerBackendType",
    "DevicePointerType",
    "IsStreamType",
    "ManagedMemoryLocationType",
    "ObjectCodeFormatType",
    "PCHStatusType",
    "SourceCodeType",
]

DevicePointerType: TypeAlias = CUdeviceptr | int | None


class IsStreamType(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]:
        """The protocol's version, 0, and the stream's address."""


class _Text(str, Enum):
    def __str__(self) -> str:
        return str.__str__(self)


class SourceCodeType(_Text):
    CXX = "c++"
    PTX = "ptx"
    NVVM = "nvvm"


class ObjectCodeFormatType(_Text):
    PTX = "ptx"
    CUBIN = "cubin"
    LTOIR = "ltoir"
    FATBIN = "fatbin"
    OBJECT = "object"
    LIBRARY = "library"


class CompilerBackendType(_Text):
    NVRTC = "NVRTC"
    NVVM = "NVVM"
    NVJITLINK = "nvJitLink"
    DRIVER = "driver"


class PCHStatusType(_Text):
    CREATED = "created"
    NOT_ATTEMPTED = "not_attempted"
    FAILED = "failed"


class ManagedMemoryLocationType(_Text):
    DEVICE = "device"
    HOST = "host"
    HOST_NUMA = "host_numa"
