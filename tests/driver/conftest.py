"""The driver API. Each test here passes unchanged on a GPU and on the CPU device.

Those in cpu/ hold the CPU device to what only it promises.
"""

from tests.driver.fixtures import context, scope  # noqa: F401
from tests.support.selection import mark_as_compiling

pytest_itemcollected = mark_as_compiling
