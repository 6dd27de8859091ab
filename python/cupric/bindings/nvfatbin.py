"""nvFatbin, which packs code for several GPUs. Handles are integers, and failures raise nvFatbinError."""

from cupric.bindings._internal import lazy as _lazy

_lazy.populate(globals())
