"""Fixtures for the tests that call the driver directly. The conftest.py of each such folder imports them."""

import pytest
from cuda.bindings import driver

from tests.driver.scope import Scope
from tests.support import ok


@pytest.fixture(autouse=True)
def context():
    """The primary context, alone on the thread's stack."""
    ok(driver.cuInit(0))
    primary = ok(driver.cuDevicePrimaryCtxRetain(0))
    while driver.cuCtxPopCurrent()[0] == 0:
        pass
    ok(driver.cuCtxSetCurrent(primary))
    return primary


@pytest.fixture
def scope(context):
    made = Scope()
    yield made
    ok(driver.cuCtxSetCurrent(context))
    made.close()
