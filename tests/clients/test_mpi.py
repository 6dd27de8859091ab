"""examples/histogram_mpi.py, run as a user runs it."""

import os
import shutil

import numpy as np
import pytest

from tests.clients.hosting import PYTHON, under_cupric
from tests.docs.snippets import Reader, snippets_of
from tests.support import ROOT, output_of, run

pytestmark = [pytest.mark.client("mpi4py"), pytest.mark.uninstrumented]

RANKS = 3
# Open MPI's, for a small container.
ALLOWANCES = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
}


def example(*arguments, flags=()):
    launcher = shutil.which("mpiexec", path=f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}")
    return under_cupric(launcher, "-n", RANKS, PYTHON, *flags, ROOT / "examples/histogram_mpi.py", *arguments)


@pytest.mark.parametrize("size", [2, 1_000_001])
def test_ranks_count_their_own_slices(size, tmp_path, device):
    data = np.sort(np.random.default_rng(size).integers(0, 256, size, np.uint8))  # so no two slices agree
    data.tofile(tmp_path / "in")
    lines = output_of(example(tmp_path / "in", tmp_path / "out"), **ALLOWANCES).splitlines()
    assert np.fromfile(tmp_path / "out", "<u8").tolist() == np.bincount(data, minlength=256).tolist()
    ends = [size * rank // RANKS for rank in range(RANKS + 1)]
    assert lines[:RANKS] == [
        f"rank {rank}: {ends[rank + 1] - ends[rank]} bytes from {ends[rank]} on {device.name}"
        for rank in range(RANKS)
    ]


def test_only_rank_0_compiles_and_cupric_serves_every_rank(tmp_path):
    (tmp_path / "in").write_bytes(b"abc")
    (tmp_path / "spy.py").write_text(f"""if True:
        import os, runpy, sys
        sys.argv.pop(0)
        sys.path.insert(0, os.path.dirname(sys.argv[0]))
        example = runpy.run_path(sys.argv[0], run_name="__main__")
        with open({str(tmp_path)!r} + f"/rank{{example['WORLD'].rank}}", "w") as file:
            print(sys.modules["cuda.core"].__name__, "libnvrtc" in open("/proc/self/maps").read(), file=file)
    """)
    output_of(example(tmp_path / "in", flags=[tmp_path / "spy.py"]), **ALLOWANCES)
    seen = [(tmp_path / f"rank{rank}").read_text().strip() for rank in range(RANKS)]
    assert seen == ["cupric.core True", "cupric.core False", "cupric.core False"]


def test_one_ranks_failure_ends_them_all(tmp_path):
    (tmp_path / "in").write_bytes(b"precious")
    done = run(example(tmp_path / "in", tmp_path / "in"), **ALLOWANCES)
    assert done.returncode != 0
    assert f"histogram: rank 0: {tmp_path / 'in'}: OUT would overwrite FILE" in done.stderr
    assert (tmp_path / "in").read_bytes() == b"precious"


def test_the_manuals_command(tmp_path, programs, monkeypatch):
    monkeypatch.setenv("PATH", str(PYTHON.parent), prepend=os.pathsep)
    for name, value in ALLOWANCES.items():
        monkeypatch.setenv(name, str(value))
    snippet = snippets_of(ROOT / "docs/reference/clients.md")[0]
    done = Reader(tmp_path, programs.parent, os.environ["CUPRIC_DEVICE"], PYTHON).follow(snippet)
    snippet.check(done)
    assert "rank 3: 262144 bytes from 786432" in done.stdout
