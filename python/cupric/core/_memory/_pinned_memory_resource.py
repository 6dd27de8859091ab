"""Names that NVIDIA's pickles hold."""

from cupric.core._nvidia_pickles import unpickle
from cupric.core._options import PinnedMemoryResourceOptions

__all__ = ["PinnedMemoryResourceOptions"]

__pyx_unpickle_PinnedMemoryResourceOptions = unpickle
