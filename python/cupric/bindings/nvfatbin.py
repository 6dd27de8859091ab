"""nvFatbin, which packs code for several GPUs. Handles are integers, and failures raise nvFatbinError."""

from cupric.bindings import _populate

_populate(globals())
