"""Names that NVIDIA's pickles hold."""

from cupric.core.graph import GraphCompleteOptions, GraphDebugPrintOptions

__all__ = ["GraphCompleteOptions", "GraphDebugPrintOptions"]
