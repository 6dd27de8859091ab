"""A load may pass the end of its memory, as long as those bytes are never used."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.driver.helpers import compiled, read
from tests.ptx.kernel import load, run, zeros
from tests.ptx.launcher import command
from tests.support import ok, output_of

# Each names `in`, which has COUNT elements: 1, 2, 3 and so on.
SPACES = {
    "dynamic shared": "extern __shared__ __align__(16) ITEM in[]; FILL",
    "shared": "__shared__ __align__(16) ITEM in[COUNT]; FILL",
    "local": "__align__(16) ITEM in[COUNT]; FILL",
    "global": "const ITEM *in = variable;",
    "constant": "const ITEM *in = constant;",
}
BEFORE = """
    __device__ __align__(16) ITEM variable[COUNT] = {VALUES};
    __constant__ __align__(16) ITEM constant[COUNT] = {VALUES};"""


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize(
    ("kind", "size", "count"),
    [("char", 1, 3), ("char", 1, 7), ("char", 1, 15), ("short", 2, 7), ("int", 4, 3)],
)
def test_loads_that_the_compiler_widens(scope, space, kind, size, count):
    fill = "for (int i = 0; i < COUNT; i++) in[(out[0] + i) % COUNT] = i + 1; __syncthreads();"
    body = SPACES[space].replace("FILL", fill) + f"*out = {' + '.join(f'in[{i}]' for i in range(count))};"
    before = BEFORE.replace("VALUES", str([*range(1, count + 1)])[1:-1])
    kernel = load(scope, body, before, (f"-DITEM={kind}", f"-DCOUNT={count}"))
    assert run(kernel, zeros(scope, 1), shared=size * count)[0] == count * (count + 1) // 2


def test_that_the_compiler_does_widen():
    source = "extern __shared__ int s[]; __global__ void k(int *x) { *x = s[0] + s[1] + s[2]; }"
    assert b"ld.shared.v4" in compiled(source, form="PTX")


def ptx(body):
    """%in points to 14 bytes, as `tail` names 12 at the end of the parameters. %a is stored."""
    return f""".version 8.3 .target sm_90 .address_size 64
        .visible .entry k(.param .u64 in, .param .u64 out, .param .align 16 .b8 tail[12]) {{
        .reg .b16 %h<2>; .reg .b32 %a, %b, %c, %d; .reg .b64 %in, %out, %w; .reg .pred %p;
        ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; setp.eq.u64 %p, %in, 0;
        {body}
        st.u32 [%out], %a; }}\0""".encode()


VECTOR = "ld.v4.u32 {%a, %b, %c, %d}, [%in];"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (VECTOR + "add.u32 %a, %a, %c;", 0x0E0C0A08),
        (VECTOR + "mov.u32 %d, 1; add.u32 %a, %a, %d;", 0x03020101),
        (VECTOR + "and.b32 %a, %d, 0xffff;", 0x0D0C),
        ("ld.v4.u32 {_, _, %a, _}, [%in];", 0x0B0A0908),
        ("ld.u64 %w, [%in+8]; cvt.u32.u64 %a, %w;", 0x0B0A0908),
        ("ld.u32 %b, [%in+12]; mov.b32 {%h0, %h1}, %b; cvt.u32.u16 %a, %h0;", 0x0D0C),
        ('.pragma "used_bytes_mask 0x2"; ld.u32 %b, [%in+12]; bfe.u32 %a, %b, 8, 8;', 0x0D),
        ("ld.param.v4.u32 {%b, %c, %a, %d}, [tail];", 0x0B0A0908),
    ],
)
def test_surplus_that_is_not_used(scope, body, expected):
    module = scope.own(driver.cuModuleLoadData(ptx(body)), driver.cuModuleUnload)
    given, out = scope.memory(range(14)), scope.memory(4)
    values = ctypes.c_uint64(given), ctypes.c_uint64(out), (ctypes.c_uint8 * 12)(*range(12))
    arguments = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
    kernel = ok(driver.cuModuleGetFunction(module, b"k"))
    ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, ctypes.addressof(arguments), 0))
    assert int.from_bytes(read(out, 4), "little") == expected


def test_bytes_that_are_used_must_exist():
    bodies = [
        VECTOR + "add.u32 %a, %a, %d;",
        VECTOR + "and.b32 %a, %d, 0x1ffff;",
        VECTOR + "@%p mov.u32 %d, 1; mov.u32 %a, %d;",
        VECTOR + "@!%p bra skip; mov.u32 %d, 1; skip: mov.u32 %a, %d;",
        "mov.u32 %d, 0; again: st.u32 [%out], %d;" + VECTOR + "@%p bra again;",
        VECTOR.replace("ld", "ld.volatile"),
        "ld.u32 %b, [%in+12]; mov.b32 {%h0, %h1}, %b; cvt.u32.u16 %a, %h1;",
        '.pragma "used_bytes_mask 7"; ld.u32 %a, [%in+12];',
        '.pragma "used_bytes_mask 1"; mov.u32 %b, 0; ld.u32 %a, [%in+12];',
        '.pragma "used_bytes_mask 1"; st.u32 [%in+12], 0;',
        "ld.param.v4.u32 {%b, %c, %d, %a}, [tail];",
    ]
    then = f"""
        for text in {[*map(ptx, bodies)]!r}:
            context = ok(driver.cuCtxCreate(None, 0, 0))
            kernel = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(text)), b"k"))
            values = [ctypes.c_uint64(int(ok(driver.cuMemAlloc(14)))) for _ in range(2)]
            values.append((ctypes.c_uint8 * 12)())
            arguments = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
            finish(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, ctypes.addressof(arguments), 0)[0])
            ok(driver.cuCtxDestroy(context))
    """
    lines = output_of(command("", then=then), CUPRIC_DEVICE="cpu").splitlines()
    assert [body for body, line in zip(bodies, lines, strict=True) if "out of bounds" not in line] == []
