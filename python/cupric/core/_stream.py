"""Names that NVIDIA's pickles hold."""

from cupric.core._nvidia_pickles import unpickle
from cupric.core._options import StreamOptions

__all__ = ["StreamOptions"]

__pyx_unpickle_StreamOptions = unpickle
