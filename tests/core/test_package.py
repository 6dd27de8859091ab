"""cuda.core as a whole: what importing it loads, and what it says of the things that it lacks."""

import pytest
from cuda.core import (
    DeviceMemoryResource,
    Program,
)
from cuda.core.utils import StridedMemoryView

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
    assert set(output_of(python(code)).split()) <= {
        "cupric",
        "cupric._finder",
        "cupric._native",
        "cupric.core",
    }


def test_experimental_is_the_same_classes():
    import cuda.core
    from cuda.core import experimental
    from cuda.core.experimental.utils import StridedMemoryView as Same

    assert all(getattr(experimental, name) is getattr(cuda.core, name) for name in cuda.core.__all__)
    assert (experimental.GraphBuilder, Same) == (cuda.core.graph.GraphBuilder, StridedMemoryView)


def test_what_is_missing_says_so(device):
    for call in (
        lambda: device.create_event({"ipc_enabled": True}),
        lambda: DeviceMemoryResource(0, {"ipc_enabled": True}),
        lambda: Program("", "c++").compile("ptx", cache={}),
    ):
        with pytest.raises(NotImplementedError, match="Cupric has no"):
            call()
