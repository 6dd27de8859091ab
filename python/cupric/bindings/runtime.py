"""The CUDA runtime API. Each function returns a tuple: its status, then its outputs."""

from cupric._native import sizeof as sizeof
from cupric.bindings._internal import lazy as _lazy

_lazy.populate(globals())
