"""The earlier forms that only a real driver has, reached through a stand-in that refuses later versions."""

import pytest

from tests.loader.test_older_driver import lines_of
from tests.support.older_cuda import older_driver

pytestmark = pytest.mark.gpu


def test_stream_of_a_green_context(tmp_path):
    code = """
        primary = ok(driver.cuCtxGetCurrent())
        kind = driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM
        description = ok(driver.cuDevResourceGenerateDesc([ok(driver.cuDeviceGetDevResource(0, kind))], 1))
        green = ok(driver.cuGreenCtxCreate(description, 0, 1))
        ok(driver.cuCtxPushCurrent(ok(driver.cuCtxFromGreenCtx(green))))
        made = ok(driver.cuStreamCreate(1))
        ok(driver.cuCtxPopCurrent())
        print(ok(driver.cuStreamGetCtx_v2(made)) == (primary, green))
    """
    assert lines_of(code, older_driver(tmp_path, 12040, may_use_gpu=True)) == ["True"]


def test_batch_of_copies(tmp_path):
    code = """
        source, target, back = ok(driver.cuMemAlloc(4)), ok(driver.cuMemAlloc(4)), bytearray(4)
        ok(driver.cuMemcpyHtoD(source, b"abcd", 4))
        device.sync()
        attributes = driver.CUmemcpyAttributes(srcAccessOrder=1)
        ok(driver.cuMemcpyBatchAsync([target], [source], [4], 1, [attributes], [0], 1, stream.handle))
        stream.sync()
        ok(driver.cuMemcpyDtoH(back, target, 4))
        print(back.decode())
    """
    assert lines_of(code, older_driver(tmp_path, 12080, may_use_gpu=True)) == ["abcd"]
