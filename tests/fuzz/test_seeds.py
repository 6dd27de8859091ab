"""The fuzz targets accept their seeds. `make fuzz` keeps these files as the start of its corpus."""

import re

import pytest

from tests.driver.helpers import compiled
from tests.driver.images import COMPRESSIONS, COUNTER, answering, fatbin, host_object, jit_linked
from tests.ptx import suite, sweep
from tests.ptx.forms import APPROXIMATE, FAMILIES
from tests.support import output_of

pytestmark = [pytest.mark.fuzz_seeds, pytest.mark.compiles]

CALLER = '__device__ int f(int *); extern "C" __global__ void k(int *p) { atomicAdd(p, f(p)); }'
CALLEE = '__device__ int f(int *p) { assert(p); return printf("%5d %s %.*f", *p, "x", 2, 0.5); }'


def ptx_seeds(_):
    for forms in (FAMILIES | APPROXIMATE).values():
        yield sweep.kernel_for(forms[:: len(forms) // 2 + 1])[0].encode()
    yield compiled(CALLER + CALLEE, "-lineinfo", form="PTX")
    yield compiled(COUNTER, "-G", form="PTX")
    for file in ["control.cu", "memory.cu"]:
        parts = re.split(rb"(?sm)(^\.visible \.entry.*?^}\n)", suite.image(file, form="PTX"))
        for kept in range(1, len(parts), 2):
            yield b"".join(part for i, part in enumerate(parts) if i % 2 == 0 or i == kept)


def elf_seeds(folder):
    yield compiled(COUNTER, "-lineinfo")
    yield compiled(CALLER + CALLEE, "-G")
    yield jit_linked(
        *(compiled(each, "-rdc=true", "-lineinfo") for each in (CALLER, CALLEE)), options=["-lineinfo"]
    )
    member = host_object(folder, "member", fatbin(("90", answering(1))))
    yield member.read_bytes()
    output_of(["ar", "rcs", folder / "library.a", member])
    yield (folder / "library.a").read_bytes()


def fatbin_seeds(_):
    for options in COMPRESSIONS.values():
        yield fatbin(("90", answering(1)), options=options)
        yield fatbin(
            ("75", compiled(COUNTER, "-arch=compute_75", form="PTX")),
            ("90", compiled(COUNTER)),
            options=options,
        )


@pytest.mark.parametrize("target", ["ptx", "elf", "fatbin"])
def test_seeds(target, programs, tmp_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp(target, numbered=False)
    seeds = list(globals()[f"{target}_seeds"](tmp_path))
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)
    replay = programs / f"fuzz_{target}"
    assert int(output_of([replay, *folder.iterdir()]).split()[-1]) == len(seeds)
