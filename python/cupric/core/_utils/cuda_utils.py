"""The exceptions of the core."""

from cupric._native import CUDAError, NVRTCError

__all__ = ["CUDAError", "NVRTCError"]
