"""NVVM, the compiler of NVVM IR. Handles are integers, and failures raise nvvmError."""

from cupric.bindings import _populate

_populate(globals())
