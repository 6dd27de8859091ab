"""Cupric against CUDA 12's own headers and libraries."""

import json
import re

import pytest
from description import Record
from vendor_header import Header, prologue

from tests.conformance.helpers import LIBRARIES, TOOLS, VENDOR, VENDOR_HEADERS, compile_c
from tests.support import CUPRIC, build_library, output_of, python, run
from tests.support.older_cuda import check_properties, older_driver

pytestmark = [pytest.mark.uninstrumented, pytest.mark.downloads]

SITE = VENDOR.with_name("cuda12")  # `make test` fills it
RUNTIME = LIBRARIES["runtime"]

# For each function of a library, the symbol that serves it: empty for an adapter of ours, null if none does.
PRINT_SYMBOLS = python("""
    import ctypes, json, sys
    from cupric import _cython
    def symbol_at(address):
        about = (ctypes.c_char_p * 4)()
        ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), about)
        return (about[2] or b"").decode() if address else None
    print(json.dumps({name: symbol_at(address) for name, address in _cython.addresses(sys.argv[1]).items()}))
""")


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda12")
    for wheel in ("cuda_runtime", "cuda_nvcc", "cuda_profiler_api"):
        for path in (SITE / "nvidia" / wheel / "include").glob("[a-z]*"):
            (folder / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize("version", [12040, 12050, 12060, 12080, 12090])
def test_every_function_that_the_driver_has_in_some_form_is_found(version, tmp_path):
    driver = LIBRARIES["driver"]
    typedefs = "".join((VENDOR_HEADERS / name).read_text() for name in driver.notes["versions"].split(","))
    forms = {(name, int(since)) for name, since in re.findall(r"\bPFN_([^\W_]+)_v(\d+)\)", typedefs)}
    rows = "".join(
        f'if (!strcmp(name, "{name}") && version >= {since}) *f = strcmp;' for name, since in forms
    )
    source = f"""
        #include <string.h>
        int cuGetProcAddress_v2(const char *name, void **f, int version) {{
            if (version > {version}) return 1;
            {rows} return 0;
        }}"""
    library = build_library(tmp_path / "libcuda.so.1", source)
    symbols = json.loads(
        output_of([*PRINT_SYMBOLS, "driver"], CUPRIC_DEVICE="gpu", CUPRIC_DRIVER_LIBRARY=library)
    )
    present = {name for name, since in forms if since <= version}
    names = [function.name for function in driver.functions]
    assert [n for n in names if symbols[n] is not None] == [
        n for n in names if n.partition("_")[0] in present
    ]


def test_runtime_is_called_only_with_its_own_signatures(headers):
    def shape(function):
        return [parameter.type.replace("const ", "") for parameter in function.parameters]

    header = Header(headers, RUNTIME.notes)
    library = SITE / "nvidia/cuda_runtime/lib/libcudart.so.12"
    symbols = json.loads(
        output_of([*PRINT_SYMBOLS, "runtime"], CUPRIC_DEVICE="gpu", CUPRIC_RUNTIME_LIBRARY=library)
    )
    adapted = []
    for function in RUNTIME.functions:
        symbol, declared = symbols[function.name], header.function(function.name)
        if symbol is None:
            assert not declared or function.name.startswith("make_"), function.name
        elif symbol:
            assert symbol in header.functions and shape(header.functions[symbol]) == shape(function), symbol
        else:
            adapted.append(function.name.removeprefix("cuda"))
    assert sorted(adapted) == [
        *("ChooseDevice", "GetDeviceProperties"),
        *("GraphAddNode", "GraphExecNodeSetParams", "GraphNodeSetParams"),
        "LibraryUnload",  # which is only observed
        *("Memcpy3DBatchAsync", "MemcpyBatchAsync"),
    ]


def test_other_structs_of_the_runtime_have_only_grown(headers, our_facts, tmp_path):
    ours, lines = our_facts["runtime"], []
    for record in Header(headers, RUNTIME.notes).types:
        if (
            isinstance(record, Record)
            and f"size of {record.name}" in ours
            and record.name != "cudaDeviceProp"
        ):
            c_type = f"{record.keyword} {record.name}" if record.notes.get("tag") != "none" else record.name
            lines.append(f"sizeof({c_type}) <= {ours[f'size of {record.name}']}")
            for member in record.members:
                if (label := f"offset of {record.name}.{member.name}") in ours and member.name != "reserved":
                    lines.append(f"__builtin_offsetof({c_type}, {member.name}) == {ours[label]}")
    assert len(lines) > 200
    checks = "".join(f'_Static_assert({line}, "{line}");\n' for line in lines)
    compile_c(
        prologue(RUNTIME.notes) + checks, "-fsyntax-only", "-isystem", headers, "-isystem", TOOLS / "platform"
    )


def test_device_properties(headers, tmp_path):
    check_properties(tmp_path, "#include <cuda_runtime_api.h>", "-isystem", headers)


# Line information keeps in a cubin the PTX that the CPU device, behind the stand-in, runs.
COMPILE_AND_RUN = python('''
    import ctypes
    import cupric
    cupric.activate()
    from cuda.bindings import driver, nvfatbin, nvvm
    from cuda.core import Device, LaunchConfig, Linker, ObjectCode, Program, launch

    device = Device()
    device.set_current()
    stream = device.create_stream()

    def result_of(code):
        result = ctypes.c_int()
        with device.allocate(4, stream=stream) as out:
            launch(stream, LaunchConfig(grid=1, block=1), code.get_kernel("k"), out)
            stream.sync()
            driver.cuMemcpyDtoH(result, out.handle, 4)
        return result.value

    with_headers = """
        #include <cooperative_groups.h>
        #include <cuda/std/limits>
        #include <cuda_fp16.h>
        #include <mma.h>
        #include <cuda_runtime_api.h>
        extern "C" __global__ void k(int *out) { *out = CUDART_VERSION / 1000 * (int)__half(2); }"""
    cubin = Program(with_headers, "c++", {"lineinfo": True}).compile("cubin")
    print(result_of(cubin))

    parts = 'extern __device__ int f(); extern "C" __global__ void k(int *out) { *out = f(); }', \\
        "__device__ int f() { return __CUDACC_VER_MAJOR__; }"
    for kind, lto in (("ptx", False), ("ltoir", True)):
        options = {"lineinfo": True, "link_time_optimization": lto}
        programs = [Program(part, "c++", options | {"relocatable_device_code": True}) for part in parts]
        print(result_of(Linker(*(each.compile(kind) for each in programs), options=options).link("cubin")))

    ir = """
        target triple = "nvptx64-nvidia-cuda"
        target datalayout = "LAYOUT"
        declare i32 @__nv_abs(i32)
        define void @k(i32* %%out) { %%n = call i32 @__nv_abs(i32 -7)  store i32 %%n, i32* %%out  ret void }
        !nvvm.annotations = !{!0}
        !0 = !{void (i32*)* @k, !"kernel", i32 1}
        !nvvmir.version = !{!1}
        !1 = !{i32 %d, i32 %d, i32 %d, i32 %d}""" % nvvm.ir_version()
    layout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64"
    ir = ir.replace("LAYOUT", layout + "-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64")
    ptx = Program(ir, "nvvm", {"use_libdevice": True}).compile("ptx")
    linked = Program(bytes(ptx.code).decode(), "ptx", {"lineinfo": True}).compile("cubin")
    print(result_of(ptx), result_of(linked), b"release 12" in ptx.code)

    handle = nvfatbin.create([], 0)
    nvfatbin.add_ptx(handle, ptx.code, len(ptx.code), device.arch, "k", "")
    nvfatbin.get(handle, fatbin := bytearray(nvfatbin.size(handle)))
    print(result_of(ObjectCode.from_fatbin(bytes(fatbin))), nvfatbin.version()[0])
''')


def test_compilers_beside_cuda_13s(tmp_path):
    variables = {"PYTHONPATH": SITE, **older_driver(tmp_path, 12040)}
    assert output_of(COMPILE_AND_RUN, **variables).splitlines() == ["24", "12", "12", "7 7 True", "7 12"]
    findings = json.loads(run([*CUPRIC, "doctor", "--json"], **variables).stdout)["findings"]
    found = {each["topic"]: each for each in findings}
    for topic in ("NVRTC", "cudart", "nvJitLink", "nvFatbin", "NVVM"):
        assert found[topic]["facts"]["path"].startswith(f"{SITE}/nvidia/")
    assert found["versions"]["status"] == "ok"
