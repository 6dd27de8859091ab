"""Names that NVIDIA's pickles hold."""

from cupric.core._compiler_options import LinkerOptions

__all__ = ["LinkerOptions"]
