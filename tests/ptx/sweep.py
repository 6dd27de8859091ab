"""Runs a family of instructions over its table of values, in one kernel."""

import numpy as np
from cuda.bindings import driver

from tests.driver.helpers import packed, read
from tests.ptx.edges import FLOATS, ROWS, table, width_of
from tests.support import ok

BLOCK = 64
START = f"""
.version 8.3
.target sm_90
.address_size 64
.visible .entry sweep(.param .u64 tables, .param .u64 results, .param .u64 cells) {{
.reg .b64 table, row, out, cell, ours, mine;
.reg .b32 r, lane, thread;
.reg .pred p, q;
.shared .align 16 .b8 all_ours[{16 * BLOCK}];
.local .align 16 .b8 all_mine[16];
mov.u32 lane, %laneid; mov.u32 thread, %tid.x; mov.u32 r, %ctaid.x;
mov.u64 ours, all_ours; mad.wide.u32 ours, thread, 16, ours; mov.u64 mine, all_mine;
mad.lo.u32 thread, r, {BLOCK}, thread;
ld.param.u64 table, [tables]; mad.wide.u32 row, thread, 32, table;
ld.param.u64 out, [results]; mad.wide.u32 out, thread, 8, out;
ld.param.u64 cell, [cells]; mad.wide.u32 cell, thread, 16, cell;
"""


def register_type(kind):
    return "pred" if kind == "pred" else f"b{max(width_of(kind), 16)}"


def block_for(form, row_offset, out_offset):
    result = register_type(form.result)
    lines = [f".reg .{result} d, t;"]
    for column, kind in enumerate(form.sources):
        name, place = "abce"[column], f"[row+{row_offset + 8 * column}]"
        lines.append(f".reg .{register_type(kind)} {name};")
        if kind == "pred":
            lines.append(f"ld.global.u32 r, {place}; setp.ne.u32 {name}, r, 0;")
        else:
            lines.append(f"ld.global.{register_type(kind)} {name}, {place};")
    lines.append(form.text + ";")
    if result == "pred":
        lines.append(f"selp.u32 r, 1, 0, d; st.global.u32 [out+{out_offset}], r;")
    else:
        lines.append(f"st.global.{result} [out+{out_offset}], d;")
    return "{ " + " ".join(lines) + " }\n"


def kernel_for(forms):
    """Its PTX, and its tables."""
    kinds = list(dict.fromkeys(form.sources for form in forms))
    blocks = [
        block_for(form, kinds.index(form.sources) * ROWS * 32, i * ROWS * 8) for i, form in enumerate(forms)
    ]
    return START + "".join(blocks) + "}\n", np.stack([table(each) for each in kinds])


def run(forms):
    """A row of results for each form."""
    text, tables = kernel_for(forms)
    module = ok(driver.cuModuleLoadData(text.encode() + b"\0"))
    sizes = tables.nbytes, len(forms) * ROWS * 8, ROWS * 16
    inputs, results, _ = memory = [ok(driver.cuMemAlloc(size)) for size in sizes]
    ok(driver.cuMemcpyHtoD(inputs, tables, tables.nbytes))
    ok(driver.cuMemsetD8(results, 0, sizes[1]))
    function = ok(driver.cuModuleGetFunction(module, b"sweep"))
    launched = driver.cuLaunchKernel(function, ROWS // BLOCK, 1, 1, BLOCK, 1, 1, 0, 0, packed(*memory), 0)
    assert launched[0] == 0, driver.cuGetErrorString(launched[0])
    made = np.frombuffer(read(results, sizes[1]), np.uint64).reshape(len(forms), ROWS)
    for address in memory:
        ok(driver.cuMemFree(address))
    ok(driver.cuModuleUnload(module))
    return made


def numbers(bits, kind):
    """As doubles, with a column for each half of a pair."""
    single = kind.removesuffix("x2")
    width = width_of(single)
    parts = np.stack([bits >> shift for shift in range(0, width_of(kind), width)], axis=1)
    with np.errstate(invalid="ignore"):
        if single == "bf16":
            return (parts.astype("u4") << 16).view("f4").astype("f8")
        return parts.astype(f"u{width // 8}").view(f"f{width // 8}").astype("f8")


def sources_of(form):
    return [numbers(table(form.sources)[:, column], kind) for column, kind in enumerate(form.sources)]


def least_normal(kind):
    return 2.0 ** (2 - 2 ** (FLOATS[kind.removesuffix("x2")][0] - 1))


def kinds_at_the_edges(form, bits):
    """Whether each result is NaN, infinite, zero or negative, where a source is zero, infinite or NaN."""
    special = np.any([~np.isfinite(each) | (each == 0) for each in sources_of(form)], axis=0)
    result = numbers(bits, form.result)[special]
    return np.stack([np.isnan(result), np.isinf(result), result == 0, np.signbit(result) & ~np.isnan(result)])
