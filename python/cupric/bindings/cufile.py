"""The cuFile API, on Cupric's file engine. Pointers are integers, and failures raise cuFileError."""

from cupric.bindings._internal import lazy as _lazy

_lazy.populate(globals())
