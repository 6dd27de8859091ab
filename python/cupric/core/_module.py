"""Names that programs import from where NVIDIA keeps them."""

from cupric._native import Kernel, KernelAttributes, KernelOccupancy, ObjectCode

__all__ = ["Kernel", "KernelAttributes", "KernelOccupancy", "ObjectCode"]
