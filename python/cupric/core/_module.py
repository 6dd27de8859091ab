"""Names that programs import from where NVIDIA keeps them."""

from cupric._native import Kernel
from cupric.core._classes.kernel import KernelAttributes, KernelOccupancy
from cupric.core._classes.object_code import ObjectCode

__all__ = ["Kernel", "KernelAttributes", "KernelOccupancy", "ObjectCode"]
