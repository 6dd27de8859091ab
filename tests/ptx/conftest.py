"""PTX instructions and whole kernels, run through the driver API."""

from tests.driver.fixtures import context, scope  # noqa: F401
