"""The type stubs. These need mypy, which `make install` downloads."""

import re
import sys
import textwrap
from pathlib import Path

import cupric
import pytest

from tests.support import CUPRIC, output_of, run

pytestmark = [pytest.mark.downloads, pytest.mark.uninstrumented]

PACKAGE = Path(cupric.__file__).parent

ALLOWED = [
    # Python runs it at start-up under another name; it is not a module of the package.
    r"cupric\._boot\.sitecustomize",
    # Only type checkers see it.
    r"cupric\._types",
    # stubtest takes str's constructor for that of an enum with a base of its own.
    r"cupric\.core\.(typing|utils)\.\w+\.__new__",
    # These have a second overload, CUDA 12's, and a run-time signature can show only one.
    # test_signatures_are_the_stubs compares the first.
    r"cupric\.bindings\.driver\.(cuCtxCreate(_v4)?|cuDevSmResourceSplitByCount)",
    r"cupric\.bindings\.(driver\.cu|runtime\.cuda)(MemAdvise|MemPrefetchAsync|GraphAddNode"
    r"|Graph(Add|Remove)Dependencies|StreamUpdateCaptureDependencies)(_v2)?",
]

IMPORTS = """
    import ctypes
    from collections.abc import Sequence
    import numpy as np
    from typing_extensions import assert_type
    from TOP import core, pathfinder
    from TOP.bindings import __version__, cufile, driver, nvjitlink, nvrtc, runtime, utils
    from TOP.bindings.driver import *
    from TOP.core._utils.cuda_utils import CUDAError
"""

PROGRAM = """
    def compile_kernel(source: str, options: Sequence[bytes]) -> bytes:
        err, program = nvrtc.nvrtcCreateProgram(source.encode(), b"a.cu", 0, None, [])
        (err,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        err, size = nvrtc.nvrtcGetCUBINSize(program)
        cubin = b" " * size
        nvrtc.nvrtcGetCUBIN(program, cubin)
        nvrtc.nvrtcDestroyProgram(program)
        return cubin

    def with_the_driver(host: np.typing.NDArray[np.float32]) -> str:
        err, device = cuDeviceGet(np.int32(0))
        err, context = cuCtxCreate(None, 0, device)
        err, context = cuCtxCreate(flags=CUctx_flags.CU_CTX_SCHED_AUTO, dev=0)
        err, module = cuModuleLoadData(np.char.array(compile_kernel("", [b"-G"])))
        err, kernel = cuModuleGetFunction(module, b"scale")
        err, pointer = cuMemAlloc(host.nbytes / 2)
        if err != CUresult.CUDA_SUCCESS or pointer is None:
            return err.name
        stream = runtime.cudaStreamCreate()[1]
        cuMemcpyHtoDAsync(pointer, host, host.nbytes, stream)
        cuMemAdvise(pointer, 4, CUmem_advise.CU_MEM_ADVISE_SET_READ_MOSTLY, device=device)
        arguments = ((pointer, 2.0), (None, ctypes.c_float))
        cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, CUstream(0), arguments, 0)
        cuLaunchKernel(CUkernel(), 1, 1, 1, 32, 1, 1, 0, None, host.ctypes.data, 0)
        runtime.cudaMemcpy(host, pointer, 4, runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost)
        runtime.cudaFreeArray(CUarray())
        err, nodes, count = cuGraphGetNodes(CUgraph())
        cuGraphAddEmptyNode(CUgraph(), nodes, count)
        cuGraphAddEmptyNode(CUgraph(), [nodes[0], 0], 2)
        return cuDeviceGetName(64, device)[1].decode()

    def with_structs() -> None:
        properties = CUmemAllocationProp(location=CUmemLocation(id=0))
        properties.location.type = 1
        assert_type(properties.location.type, CUmemLocationType)
        copy = CUDA_MEMCPY2D(srcHost=bytearray(4), dstDevice=4096)
        copy.dstHost = np.zeros(4)
        assert_type(copy.dstHost, int)
        assert_type(copy.dstDevice, CUdeviceptr)
        assert_type(CUuuid().bytes, bytes)
        assert_type(runtime.make_cudaExtent(1, 2, 3), runtime.cudaExtent)
        assert_type(list(CUresult), list[CUresult])
        assert_type(CUresult.__members__["CUDA_SUCCESS"], CUresult)
        print(len(CUresult), 1 in CUresult, CUresult(0).value, sizeof(CUuuid), CUDA_VERSION + 1)

    def with_the_others(fd: int) -> int:
        description = cufile.Descr(type=cufile.FileHandleType.OPAQUE_FD)
        description.handle.fd = fd
        nvjitlink.destroy(nvjitlink.create(2, ["-arch=sm_90", b"-O3"]))
        assert_type(nvjitlink.version(), tuple[int, int])
        assert_type(pathfinder.load_nvidia_dynamic_lib("nvrtc"), pathfinder.LoadedDL)
        try:
            return cufile.handle_register(description)
        except cufile.cuFileError as error:
            return error.status + error.cuda_error

    def with_the_core() -> int:
        device = core.Device()
        stream = device.create_stream(options=core.StreamOptions(priority=1))
        kernel = core.Program("", "c++", core.ProgramOptions(std="c++17")).compile("cubin").get_kernel("f")
        with device.allocate(16, stream=stream) as buffer:
            config = core.LaunchConfig(grid=(1, 2), block=32)
            core.launch(stream, config, kernel, buffer, 1, 2.0, np.float32(3), ctypes.c_int(4))
        print(__version__, core.__version__, CUDAError)
        return utils.get_cuda_native_handle(stream.handle)
"""

# Each line, and the error that mypy must give it.
MISTAKES = {
    "cuStreamSynchronize(CUevent())": "arg-type",
    "cuStreamSynchronize(cuEventCreate(0)[1])": "arg-type",
    "cuStreamSynchronize(1.0)": "arg-type",
    "cuMemFree(CUstream())": "arg-type",
    "cuMemAlloc('16')": "arg-type",
    "cuMemAlloc(None)": "arg-type",
    "cuMemAlloc()": "call-arg",
    "cuKernelGetName(CUfunction())": "arg-type",
    "cuModuleGetFunction(CUmodule(), 'name')": "arg-type",
    "cuMemcpyHtoD(0, [1, 2], 2)": "arg-type",
    "cuMemcpy2D(CUDA_MEMCPY3D())": "arg-type",
    "cuGraphAddEmptyNode(CUgraph(), [CUgraph()], 1)": "list-item",
    "cuLaunchHostFunc(None, print, None)": "arg-type",
    "cuCtxCreate(0, CUstream())": "call-overload",
    "a, b, c = cuMemAlloc(1)": "misc",
    "driver.cuNoSuchFunction": "attr-defined",
    "CUresult.NO_SUCH_MEMBER": "attr-defined",
    "CUmemLocation(identity=0)": "call-arg",
    "CUmemAllocationProp().location = CUuuid()": "assignment",
    "runtime.cudaStreamSynchronize(runtime.cudaEvent_t())": "arg-type",
    "nvrtc.nvrtcCompileProgram(nvrtc.nvrtcProgram(), 1, ['-G'])": "list-item",
    "nvjitlink.create(1, '-O3')": "arg-type",
    "nvjitlink.add_file(0, 1, b'a.cubin')": "arg-type",
    "cufile.OpCounter(1)": "call-arg",
    "utils.get_cuda_native_handle(CUdevice())": "arg-type",
    "core.Device().allocate(16, stream=CUstream())": "arg-type",
    "core.LaunchConfig(grid=1.5, block=1)": "arg-type",
    "pathfinder.load_nvidia_dynamic_lib(b'nvrtc')": "arg-type",
}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("mypy")


def errors_in(source, cache, *options, launcher=CUPRIC):
    """Mypy's error codes, by the text of the line. `cupric run` holds even where NVIDIA's are installed."""
    (cache / "program.py").write_text(source)
    command = [sys.executable, "-m", "mypy", "--strict", "--warn-unreachable", *options, "program.py"]
    done = run([*launcher, "run", *command] if launcher else command, cwd=cache, _CUPRIC_ACTIVE=None)
    found = re.findall(r"^program\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.M)
    assert done.returncode == bool(found), done.stdout + done.stderr
    return {source.splitlines()[int(line) - 1]: code for line, code in found}


def with_imports(top, code):
    return textwrap.dedent(IMPORTS).replace("TOP", top) + textwrap.dedent(code)


def test_stubtest(tmp_path):
    (tmp_path / "allowed").write_text("\n".join(ALLOWED))
    output_of([sys.executable, "-m", "mypy.stubtest", "--allowlist", "allowed", "cupric"], cwd=tmp_path)


@pytest.mark.parametrize("top", ["cupric", "cuda"])
def test_accepts_a_program(top, cache):
    assert errors_in(with_imports(top, PROGRAM), cache) == {}


@pytest.mark.parametrize("top", ["cupric", "cuda"])
def test_rejects_mistakes(top, cache):
    assert errors_in(with_imports(top, "\n".join(MISTAKES)), cache) == MISTAKES


def test_old_names_have_the_same_types(cache):
    source = """
        from cuda import cuda, cudart, nvrtc
        from cupric.bindings.driver import CUstream
        stream: CUstream = cudart.cudaStreamCreate()[1]
        cuda.cuStreamSynchronize(stream)
        nvrtc.nvrtcDestroyProgram(stream)
    """
    assert errors_in(textwrap.dedent(source), cache) == {"nvrtc.nvrtcDestroyProgram(stream)": "arg-type"}


# An environment of its own, where only the start-up hook leads to `cuda.*`


@pytest.fixture
def site(tmp_path):
    output_of([sys.executable, "-m", "venv", "--without-pip", tmp_path])
    (folder,) = tmp_path.glob("lib/python*/site-packages")
    for name in ("cupric", "cupric.pth", "_cupric_hook.py"):
        (folder / name).symlink_to(PACKAGE.parent / name)
    return folder


def errors_in_environment(source, root):
    return errors_in(source, root, "--python-executable", root / "bin/python", launcher=None)


def import_in_environment(name, root, *folders):
    code = f"import sys; sys.path += {list(map(str, folders))}; import {name}; print({name}.__name__)"
    done = run([root / "bin/python", "-c", code], _CUPRIC_ACTIVE=None, PYTHONPATH=None)
    return (done.stdout + done.stderr).splitlines()[-1]


def add_nvidias_bindings(folder):
    (folder / "cuda/bindings").mkdir(parents=True)
    (folder / "cuda/bindings/__init__.py").touch()
    (folder / "cuda/bindings/driver.py").touch()


def test_a_plain_installation_is_typed(site, tmp_path):
    source = "from cuda.bindings import driver\ndriver.cuInit('0')\nimport cuda.bindings.absent"
    expected = {"driver.cuInit('0')": "arg-type", "import cuda.bindings.absent": "import-not-found"}
    assert errors_in_environment(source, tmp_path) == expected
    assert import_in_environment("cuda.bindings.driver", tmp_path) == "cupric.bindings.driver"
    assert import_in_environment("cuda.bindings.absent", tmp_path).startswith("ModuleNotFoundError")


def test_our_stubs_do_not_describe_nvidias_packages(site, tmp_path):
    add_nvidias_bindings(site)
    lines = ["import cuda.bindings.driver", "import cuda.core"]
    assert list(errors_in_environment("\n".join(lines), tmp_path)) == lines
    assert import_in_environment("cuda.bindings.driver", tmp_path) == "cuda.bindings.driver"


def test_the_folder_of_stubs_cannot_be_imported(site, tmp_path):
    add_nvidias_bindings(tmp_path / "later")
    assert import_in_environment("cuda.core", tmp_path, tmp_path / "later").startswith("ModuleNotFoundError")
