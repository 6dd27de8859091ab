"""The CUDA runtime API. Each function returns a tuple: its status, then its outputs."""

from cupric._native import sizeof as sizeof
from cupric.bindings import _populate

_populate(globals())
