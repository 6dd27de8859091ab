"""NVVM, the compiler of NVVM IR. Handles are integers, and failures raise nvvmError."""

from cupric.bindings._internal import lazy as _lazy

_lazy.populate(globals())
