"""The runtime API. Each test here passes unchanged on a GPU and on the CPU device."""

from tests.driver.fixtures import context, scope  # noqa: F401
from tests.support.selection import mark_as_compiling

pytest_itemcollected = mark_as_compiling
