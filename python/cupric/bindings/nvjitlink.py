"""nvJitLink, the run-time linker. Handles are integers, and failures raise nvJitLinkError."""

from cupric.bindings import _populate

_populate(globals())
