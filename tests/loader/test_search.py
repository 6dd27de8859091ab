"""The search for libraries and their symbols, against small stand-ins."""

import sys

import pytest

from tests.support import build_library, hide_libraries, output_of, path_with, python, run

pytestmark = pytest.mark.slow_under_asan

PRINT_VERSION = python("from cupric.bindings import nvrtc; print(nvrtc.nvrtcVersion()[2])")
PRINT_DEVICE = python("from cupric.core import Device; print(Device().name)")


def fake_nvrtc(path, minor):
    return build_library(path, f"int nvrtcVersion(int *a, int *b) {{ *a = 13; *b = {minor}; return 0; }}")


def fake_driver(folder, init_result):
    source = f"""
        #include <string.h>
        static int init(unsigned flags) {{ return {init_result}; }}
        int cuGetProcAddress_v2(const char *name, void **f, int version, unsigned long flags, int *found) {{
            *f = strcmp(name, "cuInit") ? 0 : init;
            return 0;
        }}"""
    return build_library(folder / "libcuda.so.1", source)


def test_order_of_places(tmp_path):
    places = ["site/nvidia/cu13/lib", "conda/lib", "system", "path/lib64", "home/lib64"]
    libraries = [fake_nvrtc(tmp_path / place / "libnvrtc.so.13", 100 + i) for i, place in enumerate(places)]
    variables = {
        "PYTHONPATH": path_with(tmp_path / "site"),
        "CONDA_PREFIX": tmp_path / "conda",
        "LD_LIBRARY_PATH": tmp_path / "system",
        "CUDA_HOME": tmp_path / "home",
        "CUDA_PATH": tmp_path / "path",
    }
    for index, library in enumerate(libraries):
        # Hide the machine's own copies; by its bare name only while the system's stand-in is there to win.
        hidden = hide_libraries(tmp_path, "/libnvrtc" if index <= 2 else "libnvrtc")
        assert output_of(PRINT_VERSION, LD_PRELOAD=hidden, **variables) == str(100 + index)
        library.unlink()


def test_library_already_in_the_process_wins(tmp_path):
    assert output_of(PRINT_VERSION, LD_PRELOAD=fake_nvrtc(tmp_path / "libnvrtc.so.13", 77)) == "77"


def test_c_program_looks_in_the_virtual_environment(tmp_path, programs):
    environment = tmp_path / "env [1]"
    library = fake_nvrtc(environment / "lib/python3.99/site-packages/nvidia/cu13/lib/libnvrtc.so.13", 0)
    done = run([programs / "histogram", sys.executable], VIRTUAL_ENV=environment)
    assert f"nvrtcCreateProgram is not in {library}" in done.stderr


def test_nvrtc_gets_the_builtins_that_lie_beside_it():
    code = """
        import os
        from cupric.core import Program, ProgramOptions
        Program("", "c++", ProgramOptions(arch="sm_90")).compile("ptx")
        files = {line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "libnvrtc" in line}
        print(len(files), len({os.path.dirname(file) for file in files}))
    """
    assert output_of(python(code)) == "2 1"


def test_missing_library_lists_each_place_and_the_remedy(tmp_path):
    broken = tmp_path / "home/lib64/libnvrtc.so.13"
    broken.parent.mkdir(parents=True)
    broken.write_text("not a library")
    (tmp_path / "site-packages").mkdir()
    done = run(
        PRINT_VERSION,
        LD_PRELOAD=hide_libraries(tmp_path, "libnvrtc"),
        PYTHONPATH=path_with(tmp_path / "site-packages"),
        CONDA_PREFIX=tmp_path / "conda",
        CUDA_HOME=tmp_path / "home",
    )
    message = done.stderr.splitlines()[-1]
    for part in [
        "DynamicLibNotFoundError: cannot load NVRTC",
        f"{tmp_path}/site-packages/nvidia/cu13/lib/libnvrtc.so.13,",
        f"{tmp_path}/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12,",
        f"{tmp_path}/conda/lib/libnvrtc.so.13,",
        "libnvrtc.so.13 on the system's library path",
        f"{broken} ({broken}: file too short)",
        "/usr/local/cuda/lib64/libnvrtc.so.13",
        "pip install",
    ]:
        assert part in message


def test_failed_search_is_tried_again(tmp_path):
    code = """
        import os, sys
        from cupric.bindings import nvrtc
        try:
            nvrtc.nvrtcVersion()
        except RuntimeError as error:
            print(error)
        os.environ["CUPRIC_NVRTC_LIBRARY"] = sys.argv[1]
        print(nvrtc.nvrtcVersion()[2])
    """
    command = [*python(code), fake_nvrtc(tmp_path / "late.so", 5)]
    first, second = output_of(command, CUPRIC_NVRTC_LIBRARY="/absent.so").splitlines()
    assert "tried /absent.so, and nothing else because CUPRIC_NVRTC_LIBRARY is set" in first
    assert second == "5"


def test_missing_symbol_fails_only_its_own_call(tmp_path):
    code = """
        from cupric.bindings import driver, nvrtc
        from cupric.bindings._internal.utils import FunctionNotFoundError
        for call in (nvrtc.nvrtcGetNumSupportedArchs, lambda: driver.cuKernelGetParamInfo(0, 0)):
            try:
                call()
            except FunctionNotFoundError as error:
                print(error)
        print(nvrtc.nvrtcVersion()[2], driver.cuInit(0))
    """
    nvrtc, driver = fake_nvrtc(tmp_path / "old.so", 9), fake_driver(tmp_path, 12345)
    lines = output_of(
        python(code), CUPRIC_DEVICE="gpu", CUPRIC_NVRTC_LIBRARY=nvrtc, CUPRIC_DRIVER_LIBRARY=driver
    )
    assert lines.splitlines() == [
        f"nvrtcGetNumSupportedArchs is not in {nvrtc}",
        f"cuKernelGetParamInfo is not in {driver}; it needs a driver for CUDA 12.4 or later",
        "9 (<CUresult.UNKNOWN_12345: 12345>,)",
    ]


@pytest.fixture(params=["absent", "no device", "stub", "ancient"])
def unusable_driver(request, tmp_path):
    if request.param == "no device":
        return fake_driver(tmp_path, 100)
    sources = {"stub": "int cuGetProcAddress_v2() { return 34; }", "ancient": "int cuInit() { return 0; }"}
    path = tmp_path / "libcuda.so.1"
    return build_library(path, sources[request.param]) if request.param in sources else path


def test_auto_falls_back_to_the_cpu_device(unusable_driver):
    assert (
        output_of(PRINT_DEVICE, CUPRIC_DEVICE="auto", CUPRIC_DRIVER_LIBRARY=unusable_driver)
        == "Cupric CPU device"
    )


def test_cpu_device_is_opt_in(unusable_driver):
    done = run(PRINT_DEVICE, CUPRIC_DEVICE=None, CUPRIC_DRIVER_LIBRARY=unusable_driver)
    assert done.returncode == 1
    assert "CUPRIC_DEVICE=cpu" in done.stderr.splitlines()[-1]


def test_runtime_of_cuda_11_is_refused(tmp_path):
    library = build_library(tmp_path / "libcudart.so.11.0", "int cudaGetLastError() { return 0; }")
    code = python("from cupric.bindings import runtime; runtime.cudaGetLastError()")
    done = run(code, CUPRIC_DEVICE="gpu", CUPRIC_RUNTIME_LIBRARY=library)
    assert "is the runtime of CUDA 11; that of CUDA 12 or 13 is needed" in done.stderr


def test_unknown_device_choice():
    assert (
        'CUPRIC_DEVICE is "tpu"; it must be gpu, cpu or auto' in run(PRINT_DEVICE, CUPRIC_DEVICE="tpu").stderr
    )


@pytest.mark.parametrize(("choice", "keeps_ptx"), [("cpu", "True"), ("auto", "True"), ("gpu", "False")])
def test_cubins_keep_their_ptx_only_for_the_cpu_device(choice, keeps_ptx):
    code = """
        from cupric.core import Program, ProgramOptions
        cubin = Program("__global__ void k() {}", "c++", ProgramOptions(arch="sm_90")).compile("cubin")
        print(b".nv_debug_ptx_txt" in cubin.code)
    """
    assert output_of(python(code), CUPRIC_DEVICE=choice, CUPRIC_DRIVER_LIBRARY="/absent.so") == keeps_ptx


@pytest.mark.parametrize("arch", ["sm_9", "compute_9", "sm_09", "sm_", "9"])
def test_architecture_that_would_end_the_process_is_refused(arch):
    from cuda.bindings import nvjitlink

    with pytest.raises(nvjitlink.nvJitLinkError, match="UNRECOGNIZED_OPTION"):
        nvjitlink.create(2, ["-O3", f"-arch={arch}"])
