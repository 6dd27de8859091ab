"""Names that NVIDIA's pickles hold."""

from cupric.core.utils import CopyOptions, MemcpyOverlapMode, MemcpySrcAccessOrder

__all__ = ["CopyOptions", "MemcpyOverlapMode", "MemcpySrcAccessOrder"]
