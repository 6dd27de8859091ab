"""The bindings against api/, and against NVIDIA's headers and package, which `make test` downloads."""

import functools
import json
import sys

import pytest

from tests.conformance import facts, recorder
from tests.conformance.project import LIBRARIES, TOOLS, ask, output_of


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """A folder with the headers that api/ generates."""
    folder = tmp_path_factory.mktemp("conformance")
    output_of([sys.executable, TOOLS / "generate.py", folder / "generated"])
    return folder


@pytest.fixture(scope="session")
def our_facts(workshop):
    return {name: facts.of_ours(library, workshop) for name, library in LIBRARIES.items()}


@pytest.fixture(scope="session")
def with_recorder(workshop, our_facts):
    """The variables under which a script can set up a `Rig` in the workshop."""
    merged = {label: value for library in our_facts.values() for label, value in library.items()}
    (workshop / "facts.json").write_text(json.dumps(merged))
    return recorder.build(workshop) | {"CUPRIC_DEVICE": "gpu"}


@pytest.fixture(scope="session")
def recorded(workshop, with_recorder):
    """Gives the report of record_calls.py for a package."""

    @functools.cache
    def report(package, per_thread):
        stream = {"CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM": str(int(per_thread))}
        extent = "once" if per_thread else "all"
        return ask(package, "record_calls", workshop, extent, **with_recorder, **stream)

    return lambda package, per_thread=False: report(package, per_thread)
