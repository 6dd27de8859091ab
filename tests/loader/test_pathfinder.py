"""cuda.pathfinder, on made-up installations and on the real one."""

import ast
import ctypes
import dataclasses
import os
import pickle
import platform
import shutil
import textwrap
from pathlib import Path

import pytest
from cuda import pathfinder

from tests.support import CUPRIC, build_library, output_of, python

pytestmark = pytest.mark.slow_under_asan

TARGET = {"x86_64": "targets/x86_64-linux", "aarch64": "targets/sbsa-linux"}[platform.machine()]

# Makes $ROOT stand for the parts of the system that the search reads, and $ROOT/system for the library path.
RELOCATE = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    #include <string.h>
    char *getenv(const char *);
    #define REAL(type, name) ((type (*)())dlsym(RTLD_NEXT, name))
    #define BEGINS(text) (strncmp(path, text, strlen(text)) == 0)
    static const char *below(const char *folder, const char *path) {
        static __thread char moved[8192];
        snprintf(moved, sizeof moved, "%s%s%s", getenv("ROOT"), folder, path);
        return moved;
    }
    static const char *move(const char *path) {
        return BEGINS("/usr/local/cuda") || BEGINS("/usr/include") || BEGINS("/usr/local/include") ||
               BEGINS("/etc/ld.so.cache") ? below("", path) : path;
    }
    int access(const char *path, int mode) { return REAL(int, "access")(move(path), mode); }
    FILE *fopen(const char *path, const char *mode) { return REAL(FILE *, "fopen")(move(path), mode); }
    char *realpath(const char *path, char *out) { return REAL(char *, "realpath")(move(path), out); }
    char *__realpath_chk(const char *path, char *out, size_t size) { return realpath(path, out); }
    int glob(const char *path, int flags, void *on_error, void *out) {
        return REAL(int, "glob")(move(path), flags, on_error, out);
    }
    void *dlopen(const char *path, int flags) {
        if (path && !strchr(path, '/') && !(flags & RTLD_NOLOAD) && access(below("/system/", path), 0))
            return dlerror(), NULL;
        return REAL(void *, "dlopen")(path ? move(path) : path, flags);
    }"""

PROLOGUE = """
import ctypes, os, sys
from cupric import pathfinder
from cupric.pathfinder import *
load = load_nvidia_dynamic_lib
ROOT = os.environ["ROOT"]
sys.path = [ROOT + "/site-packages", *(at for at in sys.path if at and not at.endswith("-packages"))]
def show(*values):
    print(repr(values).replace(ROOT + "/", ""))
def failure(function, name):
    try:
        function(name)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
"""


@pytest.fixture(scope="module")
def relocate(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("preload") / "relocate.so", RELOCATE, "-std=gnu11", "-ldl")


class Machine:
    """A system with nothing of NVIDIA's but what a test puts there."""

    def __init__(self, root, relocate):
        self.root = root
        self.variables = {name: None for name in os.environ if name.endswith("_LIBRARY")}
        self.variables.update(ROOT=root, LD_PRELOAD=relocate, CONDA_PREFIX=root / "conda")
        self.variables.update(CUDA_HOME=root / "home", CUDA_PATH=root / "path")
        self.variables.update(CUDNN_PATH=root / "cudnn", NCCL_HOME=root / "nccl")
        folders = [root / "system", root / "listed" / TARGET / "lib", os.environ.get("LD_LIBRARY_PATH")]
        self.variables.update(LD_LIBRARY_PATH=":".join(map(str, filter(None, folders))))

    def library(self, path, source="", *flags):
        return build_library(self.root / path, source, *flags)

    def file(self, path, mode=0o755):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).touch(mode)
        return self.root / path

    def run(self, code, **variables):
        """What the code passed to show(), once for each call."""
        command = python(PROLOGUE + textwrap.dedent(code))
        output = output_of(command, cwd=self.root, **{**self.variables, **variables})
        return [ast.literal_eval(line) for line in output.splitlines()]


@pytest.fixture
def machine(tmp_path, relocate):
    return Machine(tmp_path, relocate)


def toolkits(folder):
    return [
        (f"path/{folder}", "CUDA_PATH"),
        (f"home/{folder}", "CUDA_PATH"),
        (f"listed/{folder}", "system-ctk-root"),
        (f"usr/local/cuda/{folder}", "system-ctk-root"),
    ]


def wheels(*folders):
    return [(f"site-packages/{folder}", "site-packages") for folder in folders]


SYSTEM = ("system", "system-search")
# The call, the file, and its places from first to last.
ORDERS = [
    ("load('cublasLt')", "libcublasLt.so.12", [
        *wheels("nvidia/cu13/lib", "nvidia/cublas/lib"), ("conda/lib", "conda"), SYSTEM, *toolkits("lib64")]),
    ("load('nvvm')", "libnvvm.so.4", [
        *wheels("nvidia/cu13/lib", "nvidia/cuda_nvcc/nvvm/lib64"), ("conda/nvvm/lib64", "conda"), SYSTEM,
        *toolkits("nvvm/lib64")]),
    ("load('cupti')", "libcupti.so.13", [("conda/lib", "conda"), *toolkits("extras/CUPTI/lib64")]),
    ("load('nccl')", "libnccl.so.2", [
        *wheels("nvidia/nccl/lib"), SYSTEM, ("nccl/build/lib", "NCCL_HOME"), *toolkits("lib")]),
    ("locate_nvidia_header_directory('cudart')", "cuda_runtime.h", [
        *wheels("nvidia/cu13/include", "nvidia/cuda_runtime/include"), (f"conda/{TARGET}/include", "conda"),
        *toolkits("include")]),
    ("locate_nvidia_header_directory('cccl')", "cuda/std/version", [
        *wheels("nvidia/cu13/include/cccl", "nvidia/cuda_cccl/include"),
        (f"conda/{TARGET}/include/cccl", "conda"), ("path/include/cccl", "CUDA_PATH"), *toolkits("include")]),
    ("locate_nvidia_header_directory('cudnn')", "cudnn.h", [
        *wheels("nvidia/cudnn/include"), ("conda/include", "conda"), ("cudnn/include", "CUDNN_PATH"),
        ("path/include", "CUDA_PATH"), ("usr/include", "supported_install_dir"),
        ("usr/local/include", "supported_install_dir")]),
    ("locate_nvidia_header_directory('nvshmem')", "nvshmem.h", [
        (f"usr/include/nvshmem_{version}", "supported_install_dir") for version in (13, 12, 9)]),
    ("locate_static_lib('cudadevrt')", "libcudadevrt.a", [
        *wheels("nvidia/cu13/lib", "nvidia/cuda_runtime/lib"), ("conda/lib", "conda"),
        (f"conda/{TARGET}/lib", "conda"), *toolkits("lib64")]),
    ("locate_bitcode_lib('device')", "libdevice.10.bc", [
        *wheels("nvidia/cu13/nvvm/libdevice", "nvidia/cuda_nvcc/nvvm/libdevice"),
        ("conda/nvvm/libdevice", "conda"), *toolkits("nvvm/libdevice")]),
]  # fmt: skip


@pytest.mark.parametrize(("call", "file", "places"), ORDERS, ids=[order[0] for order in ORDERS])
def test_order_of_places(machine, call, file, places):
    machine.file(f"listed/{TARGET}/lib/libcudart.so.13")
    make = machine.library if call.startswith("load") else machine.file
    paths = [make(f"{folder}/{file}") for folder, _ in places]
    for path, (folder, via) in zip(paths, places, strict=True):
        expected = folder if "header" in call else f"{folder}/{file}"
        assert machine.run(f"found = {call}; show(found.abs_path, found.found_via)") == [(expected, via)]
        path.unlink()


def test_order_of_places_for_a_program(machine):
    machine.file(f"listed/{TARGET}/lib/libcudart.so.13")
    places = [*wheels("nvidia/cu13/bin", "nvidia/cuda_nvcc/bin"), ("conda/bin", ""), *toolkits("bin")]
    for path in [machine.file(f"{folder}/ptxas") for folder, _ in places]:
        found = machine.run("show(find_nvidia_binary_utility('ptxas'))")
        assert found == [(str(path.relative_to(machine.root)),)]
        path.chmod(0o644)
    assert machine.run("show(find_nvidia_binary_utility('ptxas'))") == [(None,)]


def test_place_comes_before_release(machine):
    for path in ("conda/lib/libcufft.so.11", "home/lib64/libcufft.so.12"):
        machine.library(path)
    for path in ("conda/lib/libcurand.so.10", "conda/lib/libcurand.so.11"):
        machine.library(path)
    assert machine.run("show(load('cufft').abs_path, load('curand').abs_path)") == [
        ("conda/lib/libcufft.so.11", "conda/lib/libcurand.so.11")
    ]


def test_toolkit_that_ldconfig_knows(machine):
    toolkit = "usr/local/cuda-12.9"
    machine.library(f"{toolkit}/{TARGET}/lib/libcudart.so.12")
    machine.file(f"{toolkit}/bin/nvcc")
    machine.file("etc/ld.so.conf").write_text(f"/{toolkit}/{TARGET}/lib\n")
    output_of([shutil.which("ldconfig", path="/sbin:/usr/sbin"), "-r", machine.root])
    code = "show(find_nvidia_binary_utility('nvcc'), 'libcudart' in open('/proc/self/maps').read())"
    assert machine.run(code, LD_LIBRARY_PATH=None) == [(f"{toolkit}/bin/nvcc", False)]

    cache = machine.root / "etc/ld.so.cache"
    whole = cache.read_bytes()
    for damaged in (b"", whole[:30], whole[:60], whole[:20] + b"\xff" * 200):
        cache.write_bytes(damaged)
        assert machine.run(code, LD_LIBRARY_PATH=None) == [(None, False)]


def test_driver_comes_only_from_the_library_path(machine):
    machine.library("conda/lib/libnvidia-ml.so.1")
    [(message,)] = machine.run("show(failure(load, 'nvml'))")
    assert message.endswith("tried libnvidia-ml.so.1 on the system's library path. Install NVIDIA's driver.")
    machine.library("system/libnvidia-ml.so.1")
    assert machine.run("show(load('nvml').found_via)") == [("system-search",)]


def test_handle_is_usable_and_symbols_are_global(machine):
    machine.library("conda/lib/libcufft.so.12", "int answer(void) { return 42; }")
    code = """
        found = load("cufft")
        show(ctypes.CDLL("", handle=found._handle_uint).answer(), ctypes.CDLL(None).answer())
        show(found.was_already_loaded_from_elsewhere, load(libname="cufft") == found, load("cufft") is found)
    """
    assert machine.run(code) == [(42, 42), (False, True, True)]


def test_library_that_other_code_loaded(machine):
    machine.library("conda/lib/libcufft.so.12")
    machine.library("own/libcufft.so.11").rename(machine.root / "own/renamed.so")
    code = """
        theirs = ctypes.CDLL("own/renamed.so")
        os.chdir("/")
        found = load("cufft")
        show(found.abs_path, found.found_via, found.was_already_loaded_from_elsewhere)
        show(found._handle_uint == theirs._handle)
    """
    assert machine.run(code) == [("own/renamed.so", "was-already-loaded-from-elsewhere", True), (True,)]


def test_library_that_the_bindings_loaded_keeps_its_origin(machine):
    source = "int nvrtcVersion(int *a, int *b) { *a = 13; *b = 7; return 0; }"
    chosen = machine.library("chosen/compiler.so", source)
    machine.library("conda/lib/libnvrtc.so.13", source)
    code = """
        from cupric.bindings import nvrtc
        nvrtc.nvrtcVersion()
        show(hasattr(ctypes.CDLL(None), "nvrtcVersion"))
        found = load("nvrtc")
        show(found.abs_path, found.found_via, hasattr(ctypes.CDLL(None), "nvrtcVersion"))
    """
    assert machine.run(code, CUPRIC_NVRTC_LIBRARY=chosen) == [
        (False,),
        ("chosen/compiler.so", "CUPRIC_NVRTC_LIBRARY", True),
    ]
    # The bindings look in the real environment's wheels first, so they may have come by either.
    (before,), (_, via, after) = machine.run(code)
    assert (before, after) == (False, True)
    assert via in ("site-packages", "conda")


def test_nvrtc_gets_its_builtins(machine):
    machine.library(
        "conda/lib/libnvrtc.so.12", "int nvrtcVersion(int *a, int *b) { *a = 12; *b = 9; return 0; }"
    )
    machine.library("conda/lib/libnvrtc-builtins.so.12.9")
    assert machine.run("load('nvrtc'); show('builtins.so.12.9' in open('/proc/self/maps').read())") == [
        (True,)
    ]


def test_dependencies_come_first(machine):
    linker = machine.library("site-packages/nvidia/nvjitlink/lib/libnvJitLink.so.12", "int linked = 5;")
    source = "extern int linked; int get(void) { return linked; }"
    machine.library("conda/lib/libcusparse.so.12", source, "-x", "none", linker)
    code = "show(ctypes.CDLL(load('cusparse').abs_path).get(), load('nvJitLink').found_via)"
    assert machine.run(code) == [(5, "site-packages")]
    linker.unlink()
    [(message,)] = machine.run("show(failure(load, 'cusparse'))")
    assert message.startswith(
        "DynamicLibNotFoundError: cusparse needs nvJitLink: cannot load nvJitLink: tried"
    )


def test_optional_dependency(machine):
    machine.library("conda/lib/libcublasLt.so.13")
    machine.library("cudnn/lib/libcudnn.so.9")
    code = "show(load('cudnn').found_via, 'libnvrtc' in open('/proc/self/maps').read())"
    assert machine.run(code) == [("CUDNN_PATH", False)]
    machine.library("conda/lib/libnvrtc.so.13")
    assert machine.run(code) == [("CUDNN_PATH", True)]


@pytest.mark.no_sanitizer(reason="sanitizers refuse RTLD_DEEPBIND")
def test_cufftmp_calls_its_own_functions(machine):
    source = "int plan(void) { return N; } int call(void) { return plan(); }"
    machine.library("conda/lib/libcufft.so.12", source, "-DN=1")
    machine.library("conda/lib/libcufftMp.so.12", source, "-DN=2")
    machine.library("conda/lib/libnvshmem_host.so.3")
    assert machine.run("load('cufft'); show(ctypes.CDLL(load('cufftMp').abs_path).call())") == [(2,)]


@pytest.mark.no_sanitizer(reason="sanitizers refuse RTLD_DEEPBIND")
def test_every_library_loads_once_its_file_is_there(machine):
    from cupric._native import pathfinder_catalogue

    rows = pathfinder_catalogue("library")
    for _, file, _ in rows:
        machine.library(f"system/{file}")
    found = machine.run(f"for name in {[row[0] for row in rows]}: show(load(name).abs_path)")
    assert found == [(f"system/{file}",) for _, file, _ in rows]
    assert len(set(found)) == len(found) > len(pathfinder.SUPPORTED_NVIDIA_LIBNAMES)


def test_sys_path_is_read_at_each_call_and_misses_are_forgotten(machine):
    machine.library("late [1]/nvpl/lib/libnvpl_fftw.so.0")
    for path in ("cutensor/include/cutensor.h", "nvidia/cu13/bin/nvcc", "nvidia/cu13/lib/libcudadevrt.a"):
        machine.file(f"late [1]/{path}")
    code = """
        def look():
            show(find_nvidia_header_directory("cutensor"), find_nvidia_binary_utility("nvcc"),
                 not failure(load, "nvpl_fftw"), not failure(find_static_lib, "cudadevrt"))
        look()
        sys.path += [None, b"bytes", "nul\\0", "late [1]"]
        look()
        del sys.path[-4:]
        look()
        for cached in (locate_nvidia_header_directory, find_nvidia_binary_utility, find_static_lib):
            cached.cache_clear()
        look()
    """
    hits = ("late [1]/cutensor/include", "late [1]/nvidia/cu13/bin/nvcc", True, True)
    assert machine.run(code) == [(None, None, False, False), hits, hits, (None, None, True, False)]


def test_links_are_resolved_but_a_library_keeps_its_name(machine):
    machine.library("real/libcufft.so.12.0.1")
    (machine.root / "real/libcufft.so.12").symlink_to("libcufft.so.12.0.1")
    machine.file("real/libcufft_static.a")
    (machine.root / "home").mkdir()
    (machine.root / "home/lib64").symlink_to("../real")
    code = "show(load('cufft').abs_path, *vars(locate_static_lib('cufft_static')).values())"
    assert machine.run(code, CUDA_HOME="home") == [
        ("real/libcufft.so.12", "cufft_static", "real/libcufft_static.a", "libcufft_static.a", "CUDA_PATH")
    ]


def test_misses_list_each_place_and_a_remedy(machine):
    (machine.root / "conda/lib/libcudadevrt.a").mkdir(parents=True)
    code = """
        show(failure(load, "nvjpeg"), failure(find_static_lib, "cudadevrt"),
             failure(find_bitcode_lib, "device"))
    """
    [(library, static, bitcode)] = machine.run(code, CUDA_PATH="/long" * 1000)
    assert library.startswith("DynamicLibNotFoundError: cannot load libnvjpeg.so.13: tried site-packages/")
    assert static.startswith("StaticLibNotFoundError: cannot find libcudadevrt.a: tried site-packages/")
    assert bitcode.startswith("BitcodeLibNotFoundError: cannot find libdevice.10.bc: tried site-packages/")
    assert "conda/lib/libcudadevrt.a (not a file), " in static
    for message in (library, static, bitcode):
        for part in (", home/", "/long (the path is too long), ", ", /usr/local/cuda/", "set CUDA_HOME"):
            assert part in message
        assert "\n" not in message


@pytest.mark.parametrize(
    ("function", "error", "known"),
    [
        (pathfinder.load_nvidia_dynamic_lib, pathfinder.DynamicLibUnknownError, "cudnn"),
        (pathfinder.find_nvidia_header_directory, RuntimeError, "cccl"),
        (pathfinder.find_nvidia_binary_utility, ValueError, "nvdisasm"),
        (pathfinder.find_static_lib, ValueError, "cudadevrt"),
        (pathfinder.find_bitcode_lib, ValueError, "nccl_device"),
    ],
)
def test_bad_names(function, error, known):
    with pytest.raises(error, match=f'is called "other"; the names are .*{known}'):
        function("other")
    with pytest.raises(error, match="null character"):
        function(known + "\0")
    with pytest.raises(TypeError, match="must be str, not bytes"):
        function(known.encode())


def test_classes():
    assert pathfinder.DynamicLibNotFoundError.__bases__ == (RuntimeError,)
    for error in (pathfinder.DynamicLibUnknownError, pathfinder.DynamicLibNotAvailableError):
        assert error.__bases__ == (pathfinder.DynamicLibNotFoundError,)
        assert type(pickle.loads(pickle.dumps(error("text")))) is error
    loaded = pathfinder.LoadedDL("/a", False, 1, "conda")
    loaded.found_via = "system-search"  # as numba-cuda does
    with pytest.raises(dataclasses.FrozenInstanceError):
        pathfinder.LocatedStaticLib("a", "/a", "a", "conda").name = "b"
    assert set(pathfinder.__all__) == {name for name in dir(pathfinder) if not name.startswith("_")}
    assert not hasattr(pathfinder, "dataclass")


def test_supported_lists_hold_only_the_toolkit():
    assert {"cudart", "nvvm", "cufile"} < set(pathfinder.SUPPORTED_NVIDIA_LIBNAMES)
    assert not {"cuda", "nccl"} & {*pathfinder.SUPPORTED_NVIDIA_LIBNAMES, *pathfinder.SUPPORTED_HEADERS_CTK}
    assert pathfinder.SUPPORTED_HEADERS_CTK["cusolver"] == "cusolverDn.h"


@pytest.mark.parametrize(
    ("path", "home", "expected"),
    [(None, "", (None, 0)), ("", "/h", ("/h", 0)), ("/p/", "/p", ("/p/", 0)), ("/p", "/h", ("/p", 1))],
)
def test_cuda_path_or_home(machine, path, home, expected):
    code = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            show(get_cuda_path_or_home(), len(caught))
    """
    assert machine.run(code, CUDA_PATH=path, CUDA_HOME=home) == [expected]


def test_threads_get_one_library(machine):
    machine.library("conda/lib/libcublasLt.so.13")
    machine.library("conda/lib/libcublas.so.13")
    code = """
        from concurrent.futures import ThreadPoolExecutor
        show(*{found.abs_path for found in ThreadPoolExecutor(8).map(load.__wrapped__, ["cublas"] * 64)})
    """
    assert machine.run(code) == [("conda/lib/libcublas.so.13",)]


def test_import_is_light():
    code = "import sys, cupric.pathfinder; print(*sys.modules)"
    before = output_of(python("import sys; print(*sys.modules)")).split()
    assert not {"dataclasses", "typing", "ctypes", "re"} & (
        set(output_of(python(code)).split()) - set(before)
    )


def test_cufile_is_ours_under_cupric_run():
    code = "from cuda.pathfinder import *; print(load_nvidia_dynamic_lib('cufile').abs_path)"
    assert os.path.samefile(
        output_of([*CUPRIC, "run", *python(code)]), output_of([*CUPRIC, "path", "cufile"])
    )


def test_cufile_is_not_ours_otherwise(machine):
    machine.library("home/lib64/libcufile.so.0")
    [(path,)] = machine.run("show(load('cufile').abs_path)", LD_PRELOAD=None)
    assert not os.path.samefile(machine.root / path, output_of([*CUPRIC, "path", "cufile"]))


def test_real_compiler_is_the_one_that_the_bindings_use():
    from cuda.bindings import nvrtc

    library = ctypes.CDLL("", handle=pathfinder.load_nvidia_dynamic_lib("nvrtc")._handle_uint)
    major, minor = ctypes.c_int(), ctypes.c_int()
    assert library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor)) == 0
    assert (major.value, minor.value) == nvrtc.nvrtcVersion()[1:]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("cudart", "cudaMalloc"),
        ("nvJitLink", "nvJitLinkVersion"),
        ("nvvm", "nvvmVersion"),
    ],
)
def test_real_libraries(name, symbol):
    code = f"""
        import ctypes
        from cupric.pathfinder import load_nvidia_dynamic_lib
        found = load_nvidia_dynamic_lib("{name}")
        ctypes.CDLL(None).{symbol}
        print(found.abs_path)
    """
    assert Path(output_of(python(code))).is_file()


def test_real_files():
    assert Path(pathfinder.find_nvidia_header_directory("cudart"), "cuda_runtime.h").is_file()
    assert Path(pathfinder.find_static_lib("cudadevrt")).read_bytes().startswith(b"!<arch>")
    assert Path(pathfinder.find_bitcode_lib("device")).read_bytes().startswith(b"BC\xc0\xde")


def test_native_search_checks_its_arguments():
    from cupric import _native

    with pytest.raises(ValueError, match="'sound' is not a kind of item"):
        _native.pathfinder_search("sound", "cudart", ())
    with pytest.raises(TypeError, match="expected bytes"):
        _native.pathfinder_search("header", "cudart", ("text",))
    with pytest.raises(TypeError, match="must be tuple"):
        _native.pathfinder_search("header", "cudart", None)
