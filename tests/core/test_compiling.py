"""Compiling, linking and pickling code, where Cupric promises more than NVIDIA's package."""

import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from cuda.bindings import nvfatbin
from cuda.core import (
    Linker,
    LinkerOptions,
    ObjectCode,
    Program,
    ProgramOptions,
    Stream,
    launch,
)
from cuda.core._utils.cuda_utils import CUDAError

from tests.core.helpers import ONE, adder, compiled, fetch, kernel_of, zeros
from tests.support import build_object_and_archive, output_of, python


def test_compiling_and_linking_need_no_driver():
    code = """
        from cupric.core import *
        source = 'extern "C" __global__ void k() {}'
        ptx = Program(source, "c++", {"arch": "sm_80"}).compile("ptx")
        ir = Program(source, "c++", {"arch": "sm_80"}).compile("ltoir")
        linked = Linker(ir, options={"arch": "sm_80", "link_time_optimization": True}).link("cubin")
        assembled = Program(ptx.code, "ptx", {"arch": "sm_80"}).compile("cubin")
        try:
            Device()
        except Exception:
            print(linked, assembled.code[:4])
    """
    expected = r"<ObjectCode name='<default linker>' code_type='cubin'> b'\x7fELF'"
    assert output_of(python(code), CUPRIC_DEVICE="gpu", CUDA_VISIBLE_DEVICES="") == expected


def test_cudas_headers_are_found_after_the_programs_own(device, stream, tmp_path):
    prelude = "#include <cuda_fp16.h>\n#include <cuda/std/limits>"
    kernel = kernel_of(
        "int *out", "*out = sizeof(__half) + cuda::std::numeric_limits<short>::max();", prelude=prelude
    )
    out = zeros(device, stream)
    launch(stream, ONE, kernel, out)
    assert fetch(out, stream) == [32769]
    folder = tmp_path / "my headers"
    folder.mkdir()
    (folder / "cuda_fp16.h").write_text("#error größe")
    with pytest.raises(CUDAError, match="größe"):
        compiled(prelude, include_path=folder)


@pytest.mark.slow_under_asan
def test_nvrtc_knows_every_option(tmp_path):
    (tmp_path / "empty.h").touch()
    samples = {
        "std": "c++17",
        "ptxas_options": ["-O1"],
        "max_register_count": 32,
        "include_path": "/",
        "split_compile": 1,
    }
    samples |= {
        "pre_include": tmp_path / "empty.h",
        "define_macro": "A",
        "undefine_macro": "A",
        "pch_dir": tmp_path,
    }
    samples |= {"optimization_info": "inline", "frandom_seed": "1", "ofast_compile": "min"}
    samples |= {name: tmp_path / name for name in ("time", "fdevice_time_trace", "create_pch")}
    samples |= dict.fromkeys(("diag_error", "diag_suppress", "diag_warn"), 177)
    left_out = {"use_bundled_headers", "numba_debug", "use_pch"}  # two are newer; one has its own test
    for option in dataclasses.fields(ProgramOptions):
        if "nvrtc" in option.metadata and option.name not in left_out:
            chosen = {"arch": "sm_100", "pch_dir": tmp_path, option.name: samples.get(option.name, True)}
            code = Program("__global__ void k() {}", "c++", chosen).compile(
                "ltoir" if "opt" in option.name else "ptx"
            )
            assert len(code.code) > 1, option.name


def test_heap_grows_for_a_precompiled_header(tmp_path):
    code = """
        from cupric.bindings import nvrtc
        from cupric.core import Program
        assert nvrtc.nvrtcSetPCHHeapSize(4096) == (0,)
        program = Program("#include <cuda_fp16.h>", "c++", {"arch": "sm_90", "create_pch": "made"})
        program.compile("ptx")
        print(program.pch_status, nvrtc.nvrtcGetPCHHeapSize()[1] > 4096)
    """
    assert (output_of(python(code), cwd=tmp_path), (tmp_path / "made").exists()) == ("created True", True)


def test_nvjitlink_knows_every_option():
    code = Program('extern "C" __global__ void k() {}', "c++", {"arch": "sm_90"}).compile("ltoir")
    samples = {
        "max_register_count": 32,
        "optimization_level": 3,
        "kernels_used": "k",
        "variables_used": ["v"],
    }
    samples |= {"ptxas_options": "-O1", "split_compile": 1, "split_compile_extended": 1}
    for option in (each for each in dataclasses.fields(LinkerOptions) if each.metadata):
        chosen = {
            "arch": "sm_90",
            "link_time_optimization": True,
            option.name: samples.get(option.name, True),
        }
        assert Linker(code, options=chosen).link("ptx" if option.name == "ptx" else "cubin").code, option.name


def test_linker_passes_on_name_expressions_and_links_again(device):
    source = "int __device__ twice(int); template <int N> __global__ void k(int *out) { *out = twice(N); }"
    linker = Linker(
        compiled(source, "ptx", ["k<4>"], relocatable_device_code=True),
        compiled("int __device__ twice(int x) { return 2 * x; }", "ptx", relocatable_device_code=True),
    )
    with pytest.raises(ValueError, match="PTX only with link-time optimisation"):
        linker.link("ptx")
    assert linker.link("cubin").code == linker.link("cubin").code
    assert linker.link("cubin").get_kernel("k<4>").num_arguments == 1


def test_object_file_and_archive_are_linked(device, stream, tmp_path):
    source = 'extern "C" __device__ int twice(int); extern "C" __global__ void k(int *p) { *p = twice(4); }'
    caller = compiled(source, relocatable_device_code=True)
    callee = compiled(
        'extern "C" __device__ int twice(int x) { return 2 * x; }', relocatable_device_code=True
    )
    packer = nvfatbin.create([], 0)
    nvfatbin.add_cubin(packer, callee.code, len(callee.code), device.arch, "callee")
    fatbin = bytearray(nvfatbin.size(packer))
    nvfatbin.get(packer, fatbin)
    nvfatbin.destroy(packer)
    build_object_and_archive(tmp_path, fatbin)
    for code in (
        ObjectCode.from_fatbin(fatbin),
        ObjectCode.from_object(tmp_path / "a.o"),
        ObjectCode.from_library(tmp_path / "a.a"),
        ObjectCode.from_library((tmp_path / "a.a").read_bytes()),
    ):
        out = zeros(device, stream)
        launch(stream, ONE, Linker(caller, code).link("cubin").get_kernel("k"), out)
        assert fetch(out, stream) == [8], code


def test_bad_code_is_named(device, tmp_path):
    cubin = compiled('extern "C" __global__ void k() {}').code
    cut, absent = ObjectCode.from_cubin(cubin[:700], name="cut"), ObjectCode.from_cubin(tmp_path / "absent")
    for call, error, message in [
        (lambda: cut.get_kernel("k"), ValueError, 'cubin "cut" is damaged'),
        (lambda: Linker(cut), ValueError, 'cubin "cut" is damaged'),
        (lambda: absent.get_kernel("k"), FileNotFoundError, "absent: No such file"),
        (lambda: Linker(absent), FileNotFoundError, "absent: No such file"),
        (lambda: ObjectCode.from_cubin(b"").get_kernel("k"), CUDAError, "CUDA_ERROR_"),
        (lambda: ObjectCode.from_cubin(3), TypeError, "not int"),
        (lambda: Linker(cut, options={"arch": "sm_9"}), ValueError, '"sm_9" is not an architecture'),
        (lambda: compiled("", arch="compute_90"), ValueError, "needs a real architecture"),
        (lambda: Program("a\0b", "c++"), ValueError, "code holds a NUL"),
        (lambda: Program("", "c++").compile("ptx", "k<int>"), TypeError, "not one string"),
        (lambda: type(adder()).from_handle(8), ValueError, "not the handle of a kernel"),
        (lambda: Stream.from_handle(8), ValueError, "not the handle of a stream"),
    ]:
        with pytest.raises(error, match=message):
            call()


FIRST_PICKLE = (
    b"c__builtin__\ngetattr\n(ccupric.core\nObjectCode\nV_restore\ntR"
    b"(I1\nVptx\nV/some/file\nVits name\n(dVk<1>\nV_Z1k\nstR."
)


def test_pickle_of_the_first_release_opens():
    code = pickle.loads(FIRST_PICKLE)
    assert (code.code_type, code.code, code.name, code.symbol_mapping) == (
        "ptx",
        "/some/file",
        "its name",
        {"k<1>": "_Z1k"},
    )
    assert code.__reduce__() == (ObjectCode._restore, (1, "ptx", "/some/file", "its name", {"k<1>": "_Z1k"}))
    with pytest.raises(ValueError, match="pickled in format 2"):
        pickle.loads(FIRST_PICKLE.replace(b"I1", b"I2"))


def test_threads_share_a_program(device):
    program = Program("template <int N> __global__ void k(int *out) { *out = N; }", "c++")

    def work(number):
        stream = device.create_stream()  # with no current context
        out = device.allocate(4, stream=stream)
        launch(stream, ONE, program.compile("cubin", [f"k<{number}>"]).get_kernel(f"k<{number}>"), out)
        return fetch(out, stream)[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == list(range(16))
