"""Versions, as (major, minor, patch)."""

from cupric import bindings
from cupric.core._utils.cuda_utils import driver, handle_return


def binding_version() -> tuple[int, int, int]:
    major, minor, patch = map(int, bindings.__version__.split(".")[:3])
    return major, minor, patch


def driver_version() -> tuple[int, int, int]:
    number = handle_return(driver.cuDriverGetVersion())
    return number // 1000, number % 1000 // 10, number % 10
