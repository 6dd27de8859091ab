import random
import tempfile
from pathlib import Path

import pytest

from tests.clients.hosting import results_of, under_cupric
from tests.support import output_of

pytestmark = [pytest.mark.client("kvikio"), pytest.mark.uninstrumented]

UNSET = {"KVIKIO_COMPAT_MODE": None, "CUFILE_ENV_PATH_JSON": None}
SIZE = 9_000_001  # several of kvikio's tasks, and an end that O_DIRECT cannot write


def test_blocking_and_stream_transfers_reach_our_engine(programs):
    # kvikio insists on O_DIRECT, which /tmp may lack.
    with tempfile.TemporaryDirectory(dir=programs.parent) as folder:
        source, data = Path(folder, "data"), random.Random(1).randbytes(SIZE)
        source.write_bytes(data)
        results = results_of("use_kvikio.py", source, SIZE, uses=["cuda.pathfinder"], **UNSET)
        assert source.with_suffix(".blocking").read_bytes() == data
        assert source.with_suffix(".stream").read_bytes() == data
    assert results["blocking"] == results["on_stream"] == [SIZE, SIZE]
    assert results["engine"] == [{"read": total, "written": total} for total in (SIZE, 2 * SIZE)]


def test_the_users_own_settings_stand():
    chosen = {"KVIKIO_COMPAT_MODE": "ON", "CUFILE_ENV_PATH_JSON": "mine.json"}
    assert output_of(under_cupric("printenv", *chosen), **chosen).split() == ["ON", "mine.json"]
