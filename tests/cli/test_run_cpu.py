"""Programs that know nothing of Cupric, under `cupric run --cpu`."""

import pytest

from tests.support import CUPRIC, output_of, python, run

pytestmark = pytest.mark.slow_under_asan

ON_CPU = [*CUPRIC, "run", "--cpu"]

PTX = """.version 8.0 .target sm_90 .address_size 64
.visible .entry square(.param .u64 out) {
    .reg .b32 %t; .reg .b64 %a;
    ld.param.u64 %a, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, 4, %a;
    mul.lo.u32 %t, %t, %t; st.u32 [%a], %t; ret;
}"""

# It has no header, and names the symbols that NVIDIA's would choose.
PROGRAM = """
#include <stdio.h>
typedef unsigned long long address;
int cuInit(unsigned), cuDeviceGetName(char *, int, int), cuModuleLoadData(void **, const void *);
int cuCtxCreate_v2(void **, unsigned, int), cuCtxCreate_v4(void **, void *, unsigned, int);
int cuModuleGetFunction(void **, void *, const char *), cuMemAlloc_v2(address *, size_t);
int LAUNCH(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
           void **, void **);
int DOWNLOAD(void *, address, size_t), BEGIN_CAPTURE(void *, int);

int main(int count, char **words) {
    char name[64];
    void *context, *module, *kernel;
    address squares;
    unsigned host[8];
    if (cuInit(0) || cuDeviceGetName(name, sizeof name, 0) || CREATE || cuModuleLoadData(&module, words[1]) ||
        cuModuleGetFunction(&kernel, module, "square") || cuMemAlloc_v2(&squares, sizeof host) ||
        LAUNCH(kernel, 1, 1, 1, 8, 1, 1, 0, NULL, (void *[]){&squares}, NULL) ||
        DOWNLOAD(host, squares, sizeof host))
        return 1;
    printf("%s: %u, %d", name, host[7], BEGIN_CAPTURE(NULL, 0));
}
"""


@pytest.mark.no_sanitizer(reason="a program with no sanitizer cannot link to a library with one")
@pytest.mark.parametrize(
    ("create", "per_thread"),
    [("_v4(&context, 0, 0, 0)", False), ("_v2(&context, 0, 0)", False), ("_v4(&context, 0, 0, 0)", True)],
    ids=["CUDA 13", "CUDA 12", "per-thread stream"],
)
def test_c_program_linked_to_the_driver(tmp_path, create, per_thread):
    (tmp_path / "main.c").write_text(PROGRAM)
    with_stream, without = ("_ptsz", "_ptds") if per_thread else ("", "")
    symbols = [
        f"-DCREATE=cuCtxCreate{create}",
        f"-DLAUNCH=cuLaunchKernel{with_stream}",
        f"-DDOWNLOAD=cuMemcpyDtoH_v2{without}",
        f"-DBEGIN_CAPTURE=cuStreamBeginCapture_v2{with_stream}",
    ]
    output_of([*ON_CPU, "cc", *symbols, "main.c", "-lcuda"], cwd=tmp_path)
    dynamic = output_of(["readelf", "--dynamic", tmp_path / "a.out"])
    assert "[libcuda.so.1]" in dynamic
    assert "cupric" not in dynamic
    # Only the per-thread default stream can capture.
    assert (
        output_of([*ON_CPU, tmp_path / "a.out", PTX]) == f"Cupric CPU device: 49, {0 if per_thread else 900}"
    )


@pytest.mark.parametrize("form", ["PTX", "CUBIN"])
def test_python_program_with_raw_nvrtc(form):
    code = f"""
        import ctypes
        from cuda.bindings import driver, nvrtc
        def ok(result):
            assert result[0] == 0, result
            return result[-1]
        source = b'extern "C" __global__ void square(int *out) {{ int i = threadIdx.x; out[i] = i * i; }}'
        program = ok(nvrtc.nvrtcCreateProgram(source, b"square.cu", 0, [], []))
        ok(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"]))
        image = b" " * ok(nvrtc.nvrtcGet{form}Size(program))
        ok(nvrtc.nvrtcGet{form}(program, image))
        ok(driver.cuInit(0))
        ok(driver.cuCtxCreate(None, 0, 0))
        kernel = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(image)), b"square"))
        squares, host = ok(driver.cuMemAlloc(32)), (ctypes.c_int * 8)()
        ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 8, 1, 1, 0, 0, ((squares,), (None,)), 0))
        # The stand-in is the same device.
        assert ctypes.CDLL("libcuda.so.1").cuMemcpyDtoH_v2(host, ctypes.c_uint64(int(squares)), 32) == 0
        print(*host, ok(driver.cuDeviceGetName(18, 0))[:17].decode())
    """
    assert output_of([*ON_CPU, *python(code)]) == "0 1 4 9 16 25 36 49 Cupric CPU device"


def test_compiler_is_asked_to_keep_ptx_once():
    command = [*ON_CPU, *ON_CPU, "printenv", "NVCC_APPEND_FLAGS"]
    assert output_of(command, NVCC_APPEND_FLAGS="-O3") == "-O3 -lineinfo"


def test_stand_in_is_not_taken_for_a_gpu():
    code = python("from cuda.core import Device; print(Device().name)")
    done = run([*ON_CPU, "env", "CUPRIC_DEVICE=gpu", *code])
    assert "but CUPRIC_DEVICE asks for a GPU" in done.stderr
