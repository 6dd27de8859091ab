"""Exceptions, under the name where programs look for them."""

from cupric._native import FunctionNotFoundError, NotSupportedError

__all__ = ["FunctionNotFoundError", "NotSupportedError"]
