"""Names that NVIDIA's pickles hold."""

from cupric.core._locations import Host

__all__ = ["Host"]

_reconstruct_numa_current = Host.numa_current
