"""Names that NVIDIA's pickles hold."""

from cupric.core._nvidia_pickles import unpickle
from cupric.core._options import DeviceMemoryResourceOptions

__all__ = ["DeviceMemoryResourceOptions"]

__pyx_unpickle_DeviceMemoryResourceOptions = unpickle
