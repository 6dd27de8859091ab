"""cuda.core as a whole: what importing it loads, and what it says of the things that it lacks."""

import pytest
from cuda.core import (
    DeviceMemoryResource,
    Program,
)

from tests.support import CUPRIC, ROOT, output_of, python


def test_first_example_of_the_manual(tmp_path):
    example = (ROOT / "docs/reference/core.md").read_text().split("```python")[1].split("```")[0]
    assert output_of([*CUPRIC, "run", *python(example)], cwd=tmp_path) == "[0 2 4 6]"


def test_import_is_lean():
    code = """
        import sys
        before = set(sys.modules)
        from cupric.core import Device, Program, launch
        print(*sorted(set(sys.modules) - before))
    """
    loaded = output_of(python(code)).split()
    assert {name for name in loaded if not name.startswith("cupric")} <= {"__future__"}
    assert not {"cupric.bindings", "cupric.core._classes.memory", "cupric.core._values"} & set(loaded)


def test_experimental_is_gone():
    with pytest.raises(ModuleNotFoundError, match=r"cuda\.core\.experimental"):
        import cuda.core.experimental  # noqa: F401


def test_what_is_missing_says_so(device):
    for call in (
        lambda: device.create_event({"ipc_enabled": True}),
        lambda: DeviceMemoryResource(0, {"ipc_enabled": True}),
        lambda: Program("", "c++").compile("ptx", cache={}),
    ):
        with pytest.raises(NotImplementedError, match="Cupric has no"):
            call()
