"""Exceptions for mistakes that programs catch under more than one class, as NVIDIA's package varies."""

from cupric.bindings.nvjitlink import Result, nvJitLinkError  # type: ignore[attr-defined]


class KernelArgumentError(TypeError, ValueError):
    """An argument is of the wrong kind for its parameter."""


class RangeError(OverflowError, ValueError):
    """A number does not fit its parameter or its option."""


class OptionError(TypeError, ValueError, RuntimeError):
    """An option cannot be passed on as it was given."""


class ArchitectureError(nvJitLinkError, ValueError):  # type: ignore[misc]
    """nvJitLink must not be given this architecture."""

    status = Result.ERROR_UNRECOGNIZED_OPTION
