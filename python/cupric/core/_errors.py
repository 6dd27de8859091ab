"""Exceptions for mistakes that a program may reasonably catch under more than one class."""


class KernelArgumentError(TypeError, ValueError):
    """An argument is of the wrong kind for its parameter."""


class KernelArgumentOverflowError(OverflowError, ValueError):
    """A number does not fit its parameter."""
