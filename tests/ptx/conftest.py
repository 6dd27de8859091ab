"""PTX instructions and whole kernels, run through the driver API."""

from tests.driver.fixtures import context, scope  # noqa: F401
from tests.support.selection import mark_as_compiling

pytest_itemcollected = mark_as_compiling
