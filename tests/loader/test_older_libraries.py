"""CUDA 12's runtime and compilers, and the choice between two releases, against small stand-ins."""

import pytest

from tests.support import build_library, output_of, path_with, python, run
from tests.support.older_cuda import check_properties, older_driver, properties_declaration


def test_device_properties(tmp_path):
    check_properties(tmp_path, properties_declaration())


@pytest.mark.parametrize("suffix", ["", "_ptsz"])
def test_runtime_calls_take_the_form_that_has_their_arguments(suffix, tmp_path):
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        typedef unsigned long word;
        typedef struct { int type, id; } location;
        #define SAY(...) (printf(__VA_ARGS__), puts(""), fflush(stdout), 0)
        int cudaMemPrefetchAsync() { abort(); }
        int cudaMemAdvise() { abort(); }
        int cudaGraphAddNode() { abort(); }
        int cudaMemPrefetchAsync_v2SUFFIX(word address, word size, location to, unsigned flags, word stream) {
            return SAY("prefetch %lu %lu %d %d %u %lu", address, size, to.type, to.id, flags, stream);
        }
        int cudaMemcpyBatchAsyncSUFFIX(word *to, word *from, word *sizes, word count, int *attributes,
                                       word *starts, word attribute_count, word *failed, word stream) {
            *failed = -1;
            return SAY("batch %lu %lu %lu %lu %lu %lu", *to, *from, *sizes, count, attribute_count, stream);
        }
        int cudaMemcpy3DBatchAsyncSUFFIX(word count, int *copies, word *failed, word flags, word stream) {
            return *failed = -1, SAY("3D batch %lu %lu %lu", count, flags, stream);
        }
        int cudaGraphAddNode_v2(word *node, word graph, word before, word edges, word count, int *type) {
            return *node = graph + *type, 0;
        }
        int cudaGraphNodeSetParams(word node, int *type) { return SAY("set %lu %d", node, *type); }
        int cudaGraphExecNodeSetParams(word graph, word node, int *type) {
            return SAY("update %lu %d", node, *type);
        }
    """
    code = """
        from cupric.bindings import runtime as r
        r.cudaMemPrefetchAsync(1, 2, r.cudaMemLocation(type=3, id=4), 5, 6)
        r.cudaMemcpyBatchAsync([11], [12], [13], 1, [r.cudaMemcpyAttributes()], [0], 1, 14)
        r.cudaMemcpy3DBatchAsync(1, [r.cudaMemcpy3DBatchOp()], 21, 22)
        for kind, arm, member in ((0, "kernel", "ctx"), (1, "memcpy", "ctx"), (2, "memset", "ctx"),
                                  (3, "host", "syncMode"), (13, "conditional", "ctx")):
            node = r.cudaGraphNodeParams(type=kind)
            assert int(r.cudaGraphAddNode(100, None, None, 0, node)[1]) == 100 + kind
            setattr(getattr(node, arm), member, 1)
            results = r.cudaGraphAddNode(100, None, None, 0, node), r.cudaGraphNodeSetParams(1, node)
            assert results[0][0] == results[1][0] == r.cudaGraphExecNodeSetParams(1, 2, node)[0] == 801
        r.cudaGraphNodeSetParams(31, r.cudaGraphNodeParams(type=5))
        r.cudaGraphExecNodeSetParams(1, 32, r.cudaGraphNodeParams(type=6))
        r.cudaMemAdvise(1, 2, 1, r.cudaMemLocation())
    """
    library = build_library(tmp_path / "libcudart.so.12", source.replace("SUFFIX", suffix))
    done = run(
        python(code),
        CUPRIC_DEVICE="gpu",
        CUPRIC_RUNTIME_LIBRARY=library,
        CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=len(suffix),
    )
    assert done.stdout.splitlines() == [
        "prefetch 1 2 3 4 5 6",
        "batch 11 12 13 1 1 14",
        "3D batch 1 21 22",
        "set 31 5",
        "update 32 6",
    ]
    assert done.stderr.endswith(f"FunctionNotFoundError: cudaMemAdvise_v2 is not in {library}\n")


def test_linker_that_has_only_versioned_names(tmp_path):
    source = (
        "int __nvJitLinkCreate_12_0(long *handle, unsigned count, char **options) { return *handle = 64, 0; }"
    )
    library = build_library(tmp_path / "libnvJitLink.so.12", source)
    code = python("from cupric.bindings import nvjitlink; print(nvjitlink.create(1, ['-arch=sm_90']))")
    assert output_of(code, CUPRIC_NVJITLINK_LIBRARY=library) == "64"


# Each says which release it is. NVRTC's log is the options that it was given.
LIBRARY = r"""
    #include <string.h>
    #define VERSION(name) int name(int *major, int *minor) { return *major = RELEASE, *minor = 0, 0; }
    VERSION(nvrtcVersion) VERSION(nvJitLinkVersion) VERSION(nvFatbinVersion) VERSION(nvvmVersion)
    int cudaRuntimeGetVersion(int *version) { return *version = RELEASE, 0; }
    static char text[9000];
    int nvrtcCreateProgram(long *program) { return *program = 64, 0; }
    int nvrtcDestroyProgram() { return 0; }
    int nvrtcCompileProgram(long program, int count, char **options) {
        for (int i = 0; i < count; i++) strcat(strcat(text, options[i]), "\n");
        return strcat(text, "cannot open source file\n"), 6;
    }
    int nvrtcGetProgramLogSize(long program, long *size) { return *size = strlen(text) + 1, 0; }
    int nvrtcGetProgramLog(long program, char *log) { return strcpy(log, text), 0; }
"""
LIBRARIES = {
    "nvrtc": "cuda_nvrtc",
    "nvJitLink": "nvjitlink",
    "nvfatbin": "nvfatbin",
    "cudart": "cuda_runtime",
}
PRINT_RELEASES = python("""
    from cupric.bindings import nvfatbin, nvjitlink, nvrtc, nvvm, runtime
    others = [each.version()[0] for each in (nvjitlink, nvfatbin, nvvm)]
    others.append(runtime.cudaRuntimeGetVersion()[1])
    assert "libnvrtc" not in open("/proc/self/maps").read()
    print(nvrtc.nvrtcVersion()[1], *others)
""")
PRINT_HEADERS = python("""
    from cupric.core import Program, ProgramOptions
    try:
        Program("", "c++", ProgramOptions(arch="sm_90")).compile("ptx")
    except Exception as error:
        print(error)
""")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    built = {n: build_library(folder / f"{n}.so", LIBRARY, f"-DRELEASE={n}").read_bytes() for n in (12, 13)}

    def lay_out(root, release, as_wheels):
        def place(old_wheel, below):
            return root / (f"nvidia/{'cu13' if release == 13 else old_wheel}" if as_wheels else "") / below

        for name, wheel in LIBRARIES.items():
            write(place(wheel, f"lib/lib{name}.so.{release}"), built[release])
        nvvm = "lib/libnvvm.so.4" if as_wheels and release == 13 else "nvvm/lib64/libnvvm.so"
        write(place("cuda_nvcc", nvvm), built[release])
        write(place("cuda_runtime", "include/cuda_runtime.h"), b"")
        write(
            place("cuda_runtime", "include/cuda_runtime_api.h"), b"#define CUDART_VERSION  %d040\n" % release
        )
        write(place("cuda_cccl", f"include/{'cccl/' * (release == 13)}cuda/std/version"), b"")
        write(place("cuda_nvcc", "include/fatbinary_section.h"), b"")
        return root

    return lay_out


@pytest.mark.parametrize(("driver", "release"), [(12040, "12"), (13000, "13")])
def test_driver_chooses_between_wheels(driver, release, install, tmp_path):
    site = install(install(tmp_path / "site", 12, True), 13, True)
    variables = {"PYTHONPATH": path_with(site), **older_driver(tmp_path, driver)}
    assert output_of(PRINT_RELEASES, **variables).split() == [release] * 5


def test_toolkit_that_suits_the_driver_beats_wheels_that_do_not(install, tmp_path):
    variables = {
        "PYTHONPATH": path_with(install(tmp_path / "site", 13, True)),
        "CUDA_PATH": install(tmp_path / "newer", 13, False),
        "CUDA_HOME": install(tmp_path / "older", 12, False),
        "LD_LIBRARY_PATH": tmp_path / "newer/nvvm/lib64",
        **older_driver(tmp_path, 12060),
    }
    assert output_of(PRINT_RELEASES, **variables).split() == ["12"] * 5
    folders = {line for line in output_of(PRINT_HEADERS, **variables).splitlines() if "include" in line}
    assert folders == {f"--include-path={tmp_path}/older/include"}


@pytest.mark.parametrize("as_wheels", [False, True])
def test_named_nvrtc_brings_its_own_release(as_wheels, install, tmp_path):
    root = install(tmp_path / "off the path", 12, as_wheels)
    variables = {
        "CUPRIC_NVRTC_LIBRARY": next(root.rglob("libnvrtc.so.12")),
        "LD_PRELOAD": build_library(
            install(tmp_path / "newer", 13, False) / "lib/libnvvm.so.4", LIBRARY, "-DRELEASE=13"
        ),
        **older_driver(tmp_path, 13000),
    }
    assert output_of(PRINT_RELEASES, **variables).split() == ["12"] * 5
    folders = {line for line in output_of(PRINT_HEADERS, **variables).splitlines() if "include" in line}
    parts = ("nvidia/cuda_runtime/", "nvidia/cuda_cccl/", "nvidia/cuda_nvcc/") if as_wheels else ("",)
    assert folders == {f"--include-path={root}/{part}include" for part in parts}


def test_headers_of_another_release_are_never_used(tmp_path):
    alone = build_library(tmp_path / "libnvrtc.so.12", LIBRARY, "-DRELEASE=12")
    message = output_of(PRINT_HEADERS, CUPRIC_NVRTC_LIBRARY=alone)
    assert "--include-path" not in message
    assert "nvidia-cuda-runtime-cu12" in message
