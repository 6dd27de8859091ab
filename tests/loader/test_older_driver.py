"""Drivers for CUDA 12, which refuse a lookup at a later version and have earlier forms of some functions."""

import textwrap

import pytest

from tests.support import output_of, python, run
from tests.support.older_cuda import older_driver

START = """
    import ctypes
    from cupric.bindings import driver
    from cupric.core import Device

    def ok(result):
        assert result[0] == 0, result[0]
        return result[1] if len(result) == 2 else result[1:]

    device = Device()
    device.set_current()
    stream = device.create_stream()
"""


def lines_of(code, variables):
    script = "import cupric; cupric.activate()\n" + textwrap.dedent(START) + textwrap.dedent(code)
    return output_of(python(script), **variables).splitlines()


@pytest.fixture(scope="module", params=[12040, 12060, 12080])
def any_version(request, tmp_path_factory):
    return older_driver(tmp_path_factory.mktemp("driver"), request.param, may_use_gpu=True)


def test_events_are_timed(any_version):
    code = """
        import time
        from cupric.bindings import cydriver
        start = stream.record(options={"timing_enabled": True})
        start.sync()
        time.sleep(0.05)
        end = stream.record(options={"timing_enabled": True})
        end.sync()
        capsule, api = ctypes.py_object(cydriver.__pyx_capi__["cuEventElapsedTime"]), ctypes.pythonapi
        api.PyCapsule_GetName.restype = ctypes.c_char_p
        api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        address = api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule))
        from_cython = ctypes.c_float()
        ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(address)(
            ctypes.byref(from_cython), int(start.handle), int(end.handle)
        )
        from_bindings = ok(driver.cuEventElapsedTime(start.handle, end.handle))
        print(end - start == from_bindings == from_cython.value > 20)
    """
    assert lines_of(code, any_version) == ["True"]


@pytest.mark.parametrize("per_thread", [0, 1])
def test_contexts(any_version, per_thread):
    code = """
        primary = ok(driver.cuCtxGetCurrent())
        for arguments in ((None, 4, 0), (4, 0), (driver.CUctxCreateParams(), 4, 0)):
            made = ok(driver.cuCtxCreate(*arguments))
            assert ok(driver.cuCtxGetCurrent()) == made != primary and ok(driver.cuCtxGetFlags()) & 7 == 4
            ok(driver.cuCtxPopCurrent())
            assert int(ok(driver.cuCtxGetDevice_v2(made))) == int(ok(driver.cuCtxGetDevice_v2(None))) == 0
            ok(driver.cuCtxSynchronize_v2(made))
            assert ok(driver.cuCtxGetCurrent()) == primary
            ok(driver.cuCtxDestroy(made))
        assert ok(driver.cuStreamGetCtx_v2(stream.handle)) == (primary, driver.CUgreenCtx(0))

        seen = []
        function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(seen.append)
        address = ctypes.cast(function, ctypes.c_void_p).value
        ok(driver.cuLaunchHostFunc_v2(stream.handle, address, 9, 0))
        spinning = driver.cuLaunchHostFunc_v2(stream.handle, address, 10, 1)[0]
        ok(driver.cuCtxSynchronize_v2(None))
        print(seen, spinning.name)
    """
    variables = any_version | {"CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM": per_thread}
    assert lines_of(code, variables) == ["[9] CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"]


def test_files_kernels_and_graphs(any_version, tmp_path):
    (tmp_path / "data").write_bytes(bytes([1, 2, 3, 4]))
    code = f"""
        from cupric.core import LaunchConfig, Program, launch
        from cupric import io
        source = 'extern "C" __global__ void k(char *bytes) {{ bytes[threadIdx.x] *= 2; }}'
        kernel = Program(source, "c++").compile("ptx").get_kernel("k")
        buffer = device.allocate(4, stream=stream)
        stream.sync()
        io.read({str(tmp_path / "data")!r}, buffer)
        builder = device.create_graph_builder().begin_building()
        launch(builder, LaunchConfig(grid=1, block=4), kernel, buffer)
        builder.end_building().complete().launch(stream)
        stream.sync()
        io.write({str(tmp_path / "doubled")!r}, buffer)
    """
    lines_of(code, any_version)
    assert (tmp_path / "doubled").read_bytes() == bytes([2, 4, 6, 8])


def test_context_parameters_before_12_5(tmp_path):
    code = """
        affinity = driver.CUexecAffinityParam()
        affinity.param.smCount.val = 16
        parameters = driver.CUctxCreateParams(execAffinityParams=[affinity], numExecAffinityParams=1)
        ok(driver.cuCtxCreate(parameters, 0, 0))
        print(driver.cuCtxCreate(driver.CUctxCreateParams(cigParams=[driver.CUctxCigParam()]), 0, 0)[0].name)
    """
    assert lines_of(code, older_driver(tmp_path, 12040)) == [
        "affinity 16 of 1",
        "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER",
    ]


def test_batches_and_multicast(tmp_path):
    code = """
        attributes = driver.CUmemcpyAttributes(srcAccessOrder=3)
        ok(driver.cuMemcpyBatchAsync([11], [12], [13], 1, [attributes], [0], 1, 14))
        copy = driver.CUDA_MEMCPY3D_BATCH_OP()
        copy.src.type = 2
        ok(driver.cuMemcpy3DBatchAsync(1, [copy], 21, 22))
        memory = ok(driver.cuMemAlloc(64))
        ok(driver.cuMulticastBindMem_v2(31, 5, 32, 33, 34, 35, 36))
        ok(driver.cuMulticastBindAddr_v2(41, 0, 42, memory, 43, 44))
        print(driver.cuMulticastBindMem_v2(31, 0, 32, 33, 34, 35, 36)[0].name)
        print(driver.cuMulticastBindAddr_v2(41, 1, 42, memory, 43, 44)[0].name)
    """
    assert lines_of(code, older_driver(tmp_path, 12080)) == [
        "batch 11 12 13 1 3 0 1 14",
        "3D batch 1 2 21 22",
        "memory 31 32 33 34 35 36",
        "address 41 42 1 43 44",
        *["CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"] * 2,
    ]


def test_function_with_no_form_there_names_the_first_driver_that_has_one(tmp_path):
    code = python("from cupric.bindings import driver; driver.cuMemcpy3DBatchAsync(0, [], 0, 0)")
    assert "it needs a driver for CUDA 12.8 or later" in run(code, **older_driver(tmp_path, 12060)).stderr


@pytest.mark.gpu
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


@pytest.mark.gpu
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
