"""The driver suite: each test passes unchanged on a GPU and on the CPU device."""

import kit
import pytest
from cuda.bindings import driver
from support import ok
from workbench import Bench


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    kit.mismatches.clear()
    try:
        return (yield)
    finally:
        if kit.mismatches:
            pytest.fail("\n".join(kit.mismatches), pytrace=False)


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
def bench(context):
    made = Bench()
    yield made
    ok(driver.cuCtxSetCurrent(context))
    made.close()
