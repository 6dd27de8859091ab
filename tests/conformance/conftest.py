"""The bindings against api/, and against NVIDIA's headers and package, which `make test` downloads."""

import functools
import json
import sys

import pytest

from tests.conformance import facts, recorder
from tests.conformance.helpers import LIBRARIES, TOOLS, report_of
from tests.support import output_of


@pytest.fixture(scope="session")
def work_folder(tmp_path_factory):
    """A folder with the headers that api/ generates."""
    folder = tmp_path_factory.mktemp("conformance")
    output_of([sys.executable, TOOLS / "generate.py", folder / "generated"])
    return folder


@pytest.fixture(scope="session")
def our_facts(work_folder):
    return {name: facts.of_ours(library, work_folder) for name, library in LIBRARIES.items()}


@pytest.fixture(scope="session")
def with_recorder(work_folder, our_facts):
    """The variables under which a script can set up a `Harness` in the work_folder."""
    merged = {label: value for library in our_facts.values() for label, value in library.items()}
    (work_folder / "facts.json").write_text(json.dumps(merged))
    return recorder.build(work_folder) | {"CUPRIC_DEVICE": "gpu"}


@pytest.fixture(scope="session")
def recorded(work_folder, with_recorder):
    """Gives the report of record_calls.py for a package."""

    @functools.cache
    def report(package, per_thread):
        stream = {"CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM": str(int(per_thread))}
        extent = "once" if per_thread else "all"
        return report_of(package, "record_calls", work_folder, extent, **with_recorder, **stream)

    return lambda package, per_thread=False: report(package, per_thread)
