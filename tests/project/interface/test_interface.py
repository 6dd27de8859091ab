"""What a release has offered, the next must offer too."""

import pickle
import pickletools

import pytest
from cuda.core import ObjectCode, launch

from tests.core.helpers import ONE, fetch, zeros
from tests.project.interface.record_interface import HERE, RECORD, facts, pickle_path

pytestmark = pytest.mark.uninstrumented


def test_interface_is_the_recorded_one():
    recorded, present = set(RECORD.read_text().splitlines()), facts()
    assert sorted(recorded - present) == [], "these are gone or have changed, which breaks programs"
    assert sorted(present - recorded) == [], "these are new; if they are meant to stay, run `make record-api`"


@pytest.mark.parametrize("path", sorted(HERE.glob("object_code_*.pickle")), ids=lambda path: path.name)
def test_pickled_code_still_runs(path, device, stream):
    code, total = pickle.loads(path.read_bytes()), zeros(device, stream)
    launch(stream, ONE, code.get_kernel("add<7>"), total)
    assert (code.name, code.code_type, fetch(total, stream)) == ("adder", "ptx", [7])


def test_todays_pickles_are_recorded_and_name_only_what_is_public():
    code = ObjectCode.from_ptx(b"", name="its name")
    assert pickle_path(code).exists()
    texts = [
        text for _, text, _ in pickletools.genops(pickle.dumps(code, protocol=4)) if isinstance(text, str)
    ]
    assert texts == ["builtins", "getattr", "cupric.core", "ObjectCode", "_restore", "ptx", "its name"]
