"""Names that NVIDIA's pickles hold."""

from cupric.core._nvidia_pickles import unpickle
from cupric.core._options import EventOptions

__all__ = ["EventOptions"]

__pyx_unpickle_EventOptions = unpickle
