"""Program, Linker, ObjectCode and Kernel."""

import gc
import io
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest
from cuda.bindings import driver, nvjitlink, nvvm
from cuda.core import (
    Kernel,
    LaunchConfig,
    Linker,
    LinkerOptions,
    ObjectCode,
    Program,
    ProgramOptions,
    launch,
)
from cuda.core._utils.cuda_utils import CUDAError, NVRTCError, handle_return
from cuda.core.typing import CompilerBackendType, ObjectCodeFormatType, SourceCodeType

from tests.core.helpers import (
    CALLEE,
    CALLER,
    KEEP,
    ONE,
    TEMPLATE,
    compiled,
    fetch,
    kernel_of,
    nvvm_ir,
    result_of,
    zeros,
)
from tests.support import ok


def test_name_expressions_and_logs():
    logs = io.StringIO()
    program = Program(
        TEMPLATE + "__device__ void f() { int unused; }", SourceCodeType.CXX, {"name": "mine", **KEEP}
    )
    code = program.compile(ObjectCodeFormatType.CUBIN, name_expressions=["k<7>", "k<8>"], logs=logs)
    assert (code.code[:4], code.code_type, code.name) == (b"\x7fELF", "cubin", "mine")
    assert code.symbol_mapping == {"k<7>": b"_Z1kILi7EEvPi", "k<8>": b"_Z1kILi8EEvPi"}
    assert "unused" in logs.getvalue()
    assert (result_of(code, "k<7>"), result_of(code, b"_Z1kILi8EEvPi")) == (7, 8)
    assert (program.backend, program.pch_status) == (CompilerBackendType.NVRTC, None)
    assert int(program.handle)
    program.close()
    program.close()
    assert (program.is_closed, int(program.handle)) == (True, 0)
    with pytest.raises(RuntimeError, match="has been closed"):
        program.compile("ptx")


def test_mistakes():
    with pytest.raises(
        NVRTCError, match=r'(?s)NVRTC_ERROR_COMPILATION.*mine\.cu\(1\).*"missing" is undefined'
    ):
        compiled("__global__ void k() { missing(); }", name="mine.cu")
    for call, error, message in [
        (lambda: Program("", "fortran"), RuntimeError, "Unsupported code_type"),
        (lambda: Program("", "c++", 3), TypeError, "ProgramOptions"),
        (lambda: Program("", "c++").compile("exe"), ValueError, "Unsupported target.type"),
        (lambda: Program("", "c++").compile("fatbin"), ValueError, "Unsupported target.type"),
        (lambda: Program("", "c++", {"extra_sources": [("a", "b")]}), ValueError, "not supported by"),
        (lambda: compiled(TEMPLATE, names=["k<1>"]).get_kernel("k"), CUDAError, "CUDA_ERROR_NOT_FOUND"),
        (lambda: handle_return(driver.cuDeviceGet(999)), CUDAError, "CUDA_ERROR_INVALID_DEVICE"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_options_reach_the_compiler(tmp_path):
    (tmp_path / "extra.h").write_text("#define C 300")
    source = 'extern "C" __global__ void k(int *out) { *out = A + B + C; }'
    options = {"define_macro": [("A", "20"), "B"], "include_path": str(tmp_path), "pre_include": "extra.h"}
    assert result_of(compiled(source, **options)) == 321


def test_options_as_flags():
    options = ProgramOptions(arch="sm_80", debug=True, ftz=False, device_code_optimize=True)
    assert options.as_bytes("nvrtc") == [b"-arch=sm_80", b"--device-debug", b"--dopt=on", b"--ftz=false"]
    assert sorted(options.as_bytes("nvvm", "ltoir")) == b"-arch=compute_80 -ftz=0 -g -gen-lto -opt=3".split()
    linking = LinkerOptions(arch="sm_80", optimization_level=3, kernels_used=["a", "b"])
    assert linking.as_bytes() == b"-arch=sm_80 -O3 -kernels-used=a -kernels-used=b".split()
    with pytest.raises(CUDAError, match=r"not supported by NVVM.*std"):
        ProgramOptions(std="c++17").as_bytes("nvvm")
    with pytest.raises(ValueError, match="Unknown backend"):
        options.as_bytes("gcc")


def test_precompiled_header(tmp_path):
    (tmp_path / "a.h").write_text("__device__ inline int a() { return 5; }")
    source, made = (
        '#include "a.h"\nextern "C" __global__ void k(int *out) { *out = a(); }',
        str(tmp_path / "a.pch"),
    )
    program = Program(source, "c++", ProgramOptions(include_path=str(tmp_path), create_pch=made, **KEEP))
    program.compile("cubin")
    assert program.pch_status == "created"
    assert result_of(compiled(source, include_path=str(tmp_path), use_pch=made)) == 5


def test_ptx_program():
    ptx = compiled(TEMPLATE, "ptx", ["k<3>"])
    program = Program(ptx.code.decode(), "ptx", ProgramOptions(name="from ptx", **KEEP))
    code = program.compile("cubin")
    assert (program.backend, code.name, code.code_type) == ("nvJitLink", "from ptx", "cubin")
    assert result_of(code, ptx.symbol_mapping["k<3>"]) == 3
    with pytest.raises(nvjitlink.nvJitLinkError):
        Program("junk", "ptx").compile("cubin")


def test_nvvm_program_with_extra_sources_and_libdevice():
    main = nvvm_ir("""declare i32 @twice(i32)
        @llvm.used = appending global [1 x i8*] [i8* bitcast (void (i32*)* @k to i8*)],
            section "llvm.metadata"
        declare i32 @__nv_abs(i32)
        define void @k(i32* %out) {
            %a = call i32 @twice(i32 -21)
            %b = call i32 @__nv_abs(i32 %a)
            store i32 %b, i32* %out
            ret void
        }""")
    extra = nvvm_ir("define i32 @twice(i32 %x) {\n%y = add i32 %x, %x\nret i32 %y\n}", kernel=False)
    options = ProgramOptions(extra_sources=[("twice", extra.encode())], use_libdevice=True)
    program = Program(main, "nvvm", options)
    assert program.backend == "NVVM"
    assert result_of(program.compile("ptx")) == 42
    ir = Program(main.encode(), "nvvm", options).compile("ltoir")
    assert result_of(Linker(ir, options={"link_time_optimization": True, **KEEP}).link("cubin")) == 42
    with pytest.raises(nvvm.nvvmError, match=r"(?s)^ERROR_INVALID_IR \(6\).*expected top-level") as caught:
        Program("junk", "nvvm").compile("ptx")
    assert caught.value.status == 6
    with pytest.raises(ValueError, match=r"Unsupported target.type"):
        program.compile("cubin")


@pytest.mark.parametrize("target", ["ptx", "cubin", "ltoir"])
def test_linking(target, tmp_path):
    shared = {"link_time_optimization": True} if target == "ltoir" else {}
    caller, callee = (compiled(s, target, relocatable_device_code=True, **shared) for s in (CALLER, CALLEE))
    (tmp_path / "callee").write_bytes(callee.code)
    from_file = getattr(ObjectCode, f"from_{target}")(str(tmp_path / "callee"))
    linker = Linker(caller, from_file, options=LinkerOptions(name="both", **KEEP, **shared))
    code = linker.link("cubin")
    assert (code.name, code.code_type, result_of(code)) == ("both", "cubin", 42)


def test_link_time_optimisation_inlines_across_units():
    units = [compiled(source, "ltoir", link_time_optimization=True) for source in (CALLER, CALLEE)]
    ptx = Linker(*units, options=LinkerOptions(link_time_optimization=True, ptx=True)).link("ptx")
    assert b" 42;" in ptx.code
    assert result_of(ptx) == 42


def test_linker_logs_outlast_closing():
    units = [compiled(source, "ptx", relocatable_device_code=True) for source in (CALLER, CALLEE)]
    linker = Linker(*units, options=LinkerOptions(verbose=True))
    assert (Linker.which_backend(), bool(linker.handle)) == ("nvJitLink", True)
    with pytest.raises(ValueError, match="Unsupported target"):
        linker.link("exe")
    linker.link("cubin")
    linker.close()
    linker.close()
    assert (linker.is_closed, linker.get_error_log()) == (True, "")
    assert "registers" in linker.get_info_log()
    with pytest.raises(RuntimeError, match="has been closed"):
        linker.link("cubin")

    broken = Linker(units[0])
    with pytest.raises(nvjitlink.nvJitLinkError, match="Undefined reference to 'twice'"):
        broken.link("cubin")
    for arguments, error in [((), ValueError), ((3,), TypeError)]:
        with pytest.raises(error, match="ObjectCode"):
            Linker(*arguments)


def test_whoever_reads_the_handle_may_unload_it():
    library = compiled(TEMPLATE, names=["k<4>"]).handle
    gc.collect()
    assert ok(driver.cuLibraryGetKernelCount(library)) == 1
    assert driver.cuLibraryUnload(library) == (0,)


def test_code_from_a_file_is_loaded_late(tmp_path):
    made = compiled(TEMPLATE, names=["k<4>"])
    code = ObjectCode.from_cubin(tmp_path / "later", name="n", symbol_mapping=made.symbol_mapping)
    (tmp_path / "later").write_bytes(made.code)
    assert (code.code, code.name, result_of(code, "k<4>")) == (str(tmp_path / "later"), "n", 4)
    assert ok(driver.cuLibraryGetModule(code.handle)) == code.get_module()
    with pytest.raises(RuntimeError, match='Unsupported code type "ltoir"'):
        compiled(CALLEE, "ltoir", link_time_optimization=True).get_kernel("k")


def test_pickled_code_runs_in_a_spawned_process():
    code = compiled(TEMPLATE, names=["k<9>"], name="travels")
    copy = pickle.loads(pickle.dumps(code))
    assert (copy.code, copy.name, copy.symbol_mapping) == (code.code, "travels", code.symbol_mapping)
    # The child must be served by the same package, before it imports this module.
    first = "import cupric; cupric.activate()" if ObjectCode.__module__.startswith("cupric") else ""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), exec, (first,)) as pool:
        assert pool.submit(result_of, code, "k<9>").result() == 9


def test_kernel(device):
    kernel = kernel_of(
        "char, double *out", "__shared__ volatile double s[4]; s[threadIdx.x] = 1; *out = s[0];"
    )
    assert kernel.num_arguments == 2
    assert [(each.offset, each.size) for each in kernel.arguments_info] == [(0, 1), (8, 8)]
    for attributes in (kernel.attributes, kernel.attributes[0], kernel.attributes[device]):
        assert (attributes.binary_version, attributes.max_threads_per_block) == (int(device.arch), 1024)
        assert (
            attributes.shared_size_bytes
            == ok(driver.cuKernelGetAttribute(driver.CUfunction_attribute(1), kernel.handle, 0))
            >= 32
        )
        assert attributes.cluster_size_must_be_set is False


def test_kernel_from_a_handle_keeps_the_library(device, stream):
    original = compiled(TEMPLATE, names=["k<6>"]).get_kernel("k<6>")
    kernel = Kernel.from_handle(int(original.handle))
    assert len({kernel, original}) == 1
    del original
    gc.collect()
    out = zeros(device, stream)
    launch(stream, ONE, kernel, out)
    assert fetch(out, stream) == [6]


def test_occupancy(device, stream):
    occupancy, limits = kernel_of("", "").occupancy, device.properties
    assert (
        occupancy.max_active_blocks_per_multiprocessor(512, 0) == limits.max_threads_per_multiprocessor // 512
    )
    best = occupancy.max_potential_block_size(0, 256)
    assert best.max_block_size == 256
    assert best.min_grid_size == limits.multiprocessor_count * limits.max_threads_per_multiprocessor // 256
    shared = occupancy.available_dynamic_shared_memory_per_block(8, 128)
    assert 0 < 8 * shared <= limits.max_shared_memory_per_multiprocessor
    assert occupancy.max_active_blocks_per_multiprocessor(128, 48 * 1024) < 8
    config = LaunchConfig(grid=8, cluster=2, block=64)
    assert occupancy.max_active_clusters(config, stream=stream) > 0
    assert occupancy.max_potential_cluster_size(LaunchConfig(grid=128, block=64), stream=stream) >= 2
