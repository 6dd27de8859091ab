"""The host side of CUDA, written in C. Programs use it as `cuda.bindings` and `cuda.core`."""

# Every Python process under `cupric run` imports this, so it must stay this small.
from cupric._finder import activate

__all__ = ["activate"]
__version__ = "0.1.0"
