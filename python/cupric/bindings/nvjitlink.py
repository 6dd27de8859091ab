"""nvJitLink, the run-time linker. Handles are integers, and failures raise nvJitLinkError."""

from cupric.bindings._internal import lazy as _lazy

_lazy.populate(globals())
