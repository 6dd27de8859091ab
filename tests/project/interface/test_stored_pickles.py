"""Pickles that NVIDIA's cuda-core has made, and those of the option classes from Cupric's first release."""

import copy
import pickle
from dataclasses import dataclass

import pytest
from cuda.core import EventOptions

from tests.core.helpers import result_of
from tests.project.interface import nvidia_pickles
from tests.project.interface.record_interface import HERE

pytestmark = pytest.mark.uninstrumented


def contents(code):
    return code.code, code.code_type, code.name, code.symbol_mapping


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("release", ["1.2.0", "1.3.1"])
def test_nvidias_open(release, protocol):
    codes, options = pickle.loads((nvidia_pickles.FOLDER / f"{release}-{protocol}.pickle").read_bytes())
    assert list(map(contents, codes)) == list(map(contents, nvidia_pickles.codes()))
    assert options == nvidia_pickles.options(release) == pickle.loads(pickle.dumps(options, protocol))
    assert result_of(codes[0], "k<7>") == 7


def test_options_of_the_first_release_open():
    assert pickle.loads((HERE / "options_1.pickle").read_bytes()) == nvidia_pickles.options("1.2.0")


def test_subclass_is_copied_whole():
    @dataclass
    class Mine(EventOptions):
        label: str = ""

    assert copy.copy(Mine(True, label="a")) == Mine(True, label="a")


def test_other_fields_are_not_misread():
    known = (
        b"ccuda.core._stream\n__pyx_unpickle_StreamOptions\n(ccuda.core._stream\nStreamOptions\nI19317217\n"
    )
    assert pickle.loads(known + b"(I00\nI-1\nttR.").priority == -1
    with pytest.raises(ValueError, match=r"StreamOptions was pickled by a release .* other fields"):
        pickle.loads(known.replace(b"I193", b"I194") + b"(I00\nI-1\nttR.")


def test_device_is_found_by_its_uuid(device):
    def pickled(uuid):
        return b"ccuda.core._device\n_device_from_uuid\n(V%s\ntR." % uuid.encode()

    assert pickle.loads(pickled(device.uuid)) is device
    with pytest.raises(RuntimeError, match="no device here has the UUID 1234"):
        pickle.loads(pickled("1234"))
