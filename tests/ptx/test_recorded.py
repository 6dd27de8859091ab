"""Each instruction and each kernel gives the bits that it gave on the GPU."""

import re
import subprocess

import pytest

from tests.ptx.forms import APPROXIMATE, FAMILIES
from tests.ptx.recording import digests_of_family, digests_of_kernel, recorded
from tests.ptx.suite import BUILDS, KERNELS
from tests.support import ROOT

pytestmark = pytest.mark.slow_under_asan

EVERY_FAMILY = FAMILIES | APPROXIMATE


def differing(labels, actual, name):
    return [
        label for label, ours, theirs in zip(labels, actual, recorded()[name], strict=True) if ours != theirs
    ]


@pytest.mark.parametrize("name", EVERY_FAMILY, ids=lambda name: name[:60])
def test_instructions(name):
    assert differing([form.text for form in EVERY_FAMILY[name]], digests_of_family(name), name) == []


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(name):
    assert differing(BUILDS, digests_of_kernel(name), name) == []


def test_recording_is_of_todays_cases_and_tells_kernels_apart():
    assert list(recorded()) == [*EVERY_FAMILY, *KERNELS]
    assert len({recorded()[name][0] for name in KERNELS}) == len(KERNELS) >= 40


def test_sweep_has_every_row_of_the_opcode_table_in_every_type():
    source = """
        #include "ptx/opcodes.h"
        #define EACH(type, spelling) [spelling type]
        #define X(name, spelling, types, ...) types(EACH, spelling)
        PTX_OPCODES(X)"""
    table = subprocess.check_output(["cc", "-E", "-P", "-I", ROOT / "src", "-"], input=source, text=True)
    rows = {
        (re.sub('[" ]', "", spelling), kind) for spelling, kind in re.findall(r'\[(".*?") (\w+)\]', table)
    }
    texts = " ".join(form.text for forms in EVERY_FAMILY.values() for form in forms)
    swept = [mnemonic.split(".") for mnemonic in set(re.findall(r"[a-z][\w.:]+", texts))]

    def is_swept(spelling, kind):
        root, *words = spelling.split(".")
        return any(each[0] == root and {*words, kind} <= {*each, "none"} for each in swept)

    assert len(rows) > 500
    # These have no result to compare. The kernels and the other tests run them.
    control = ["call", "ret", "barrier.sync", "bar.arrive", "barrier.arrive", "trap", "brkpt"]
    control += ["alloca.u64", "stacksave.u64", "stackrestore.u64"]
    assert {".".join(row).removesuffix(".none") for row in rows if not is_swept(*row)} == {
        *control,
        "<clock>",
    }
