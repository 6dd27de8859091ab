"""Files to and from a Buffer, any DLPack tensor or anything bytes-like, through the file engine."""

from cupric._native import read, write

__all__ = ["read", "write"]
