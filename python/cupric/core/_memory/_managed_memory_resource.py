"""Names that NVIDIA's pickles hold."""

from cupric.core._nvidia_pickles import unpickle
from cupric.core._options import ManagedMemoryResourceOptions

__all__ = ["ManagedMemoryResourceOptions"]

__pyx_unpickle_ManagedMemoryResourceOptions = unpickle
