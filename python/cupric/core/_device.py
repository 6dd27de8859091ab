"""Names that programs import from where NVIDIA keeps them."""

from cupric._native import Device, DeviceProperties

__all__ = ["Device", "DeviceProperties"]
