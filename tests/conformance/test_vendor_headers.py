"""api/ against NVIDIA's headers."""

import re

import description
import pytest
from import_api import imported
from vendor_header import prologue

from tests.conformance import facts
from tests.conformance.helpers import LIBRARIES, VENDOR_HEADERS, compile_c

pytestmark = [pytest.mark.uninstrumented, pytest.mark.downloads]


@pytest.mark.parametrize("name", LIBRARIES)
def test_values_layouts_and_types(name, our_facts, tmp_path):
    assert facts.of_theirs(LIBRARIES[name], tmp_path) == our_facts[name]


@pytest.mark.parametrize("name", LIBRARIES)
def test_importing_again_changes_nothing(name):
    path = description.API_FOLDER / f"{name}.api"
    old = description.read(path)
    again = imported(old, LIBRARIES.get(old.notes.get("uses")), VENDOR_HEADERS, [])
    assert again.text().splitlines() == path.read_text().splitlines()


@pytest.mark.parametrize(
    ("define", "suffixes"),
    [("NOTHING", {""}), ("CUDA_API_PER_THREAD_DEFAULT_STREAM", {"", "_ptsz", "_ptds"})],
)
def test_runtime_symbols_are_those_that_the_loader_tries(define, suffixes):
    """A macro that led to another version would leave us calling an old one with new arguments."""
    runtime = LIBRARIES["runtime"]
    probes = "".join(f'"{function.name}" = {function.name}\n' for function in runtime.functions)
    text = compile_c(prologue(runtime.notes) + probes, "-E", "-P", f"-D{define}", *facts.VENDOR_FLAGS)
    symbols = re.findall(r'"(\w+)" = (\w+)', text)
    assert len(symbols) == len(runtime.functions)
    assert {symbol.removeprefix(name) for name, symbol in symbols} == suffixes
