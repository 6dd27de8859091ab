"""The benchmark's sections report and clean up, whatever their contestants do. No speed is asserted."""

import importlib
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, build_library, output_of, python, run

pytestmark = pytest.mark.uninstrumented


def stand_in(path, registration="0"):
    """A libcufile that moves nothing."""
    unused = ("HandleDeregister", "Write", "ReadAsync", "BatchIOSetUp", "BatchIOSubmit", "BatchIOGetStatus")
    source = f"""
        long cuFileDriverOpen(void) {{ return 0; }}
        long cuFileHandleRegister(void) {{ return {registration}; }}
        long cuFileRead(void *file, void *memory, long size) {{ return size; }}
    """ + "".join(f"long cuFile{name}(void) {{ return 5001; }}" for name in unused)
    return build_library(path, source)


def test_sections_report_and_clean_up(programs, tmp_path):
    options = [f"--build={programs.parent}", f"--folder={tmp_path}", "--rounds=1", "--mib=64"]
    command = [sys.executable, ROOT / "bench/run.py", *options, "cached", "resources", "small_files"]
    report = output_of(command, CUPRIC_DEVICE="cpu")
    for expected in ("| the bus |", "| batch of 128", "CPU use when idle", "| pread alone |", "needs a GPU"):
        assert expected in report
    assert not list(tmp_path.iterdir())


def test_each_call_is_reported_with_its_spread(programs, tmp_path):
    options = [f"--build={programs.parent}", f"--folder={tmp_path}", f"--peers={tmp_path}", "--rounds=1"]
    report = output_of([sys.executable, ROOT / "bench/run.py", *options, "--turns=2", "calls"])
    rows = re.findall(r"^\| ([^|]+) \| ns \| [\d.]+ ± ", report, re.M)
    assert len(rows) == report.count("| ns |")
    assert {"cuCtxGetCurrent", "launch, five arguments", "geometric mean"} < set(rows)
    assert not list(tmp_path.iterdir())


def test_a_difference_within_the_spreads_is_called_a_tie(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    python_costs = importlib.import_module("python_costs")
    race = python_costs.Race(tmp_path, tmp_path, rounds=1, scratch=tmp_path, file_size=0, patience=1)
    ours = {"noisy": [80, 90, 100, 110, 9000], "clear": [99, 100, 101]}
    theirs = {"noisy": [95, 105, 115], "clear": [104, 105, 106]}
    noisy, _ = python_costs._rows(race, "ns", [ours, theirs])
    assert (noisy.ours, noisy.our_spread, noisy.theirs, noisy.their_spread) == (100, 10, 105, 5)
    assert race.notes == ["Too close to call, given the spreads: noisy"]


def test_a_refusing_peer_is_explained(programs, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    file_speed = importlib.import_module("file_speed")
    monkeypatch.setattr(file_speed, "_can_run", lambda race, peer: True)
    stand_in(tmp_path / "nvidia/cu13/lib/libcufile.so.0", registration="5027")
    race = file_speed.Race(programs.parent, tmp_path, 1, tmp_path, file_size=64 << 20, patience=60)
    assert file_speed._nvidia(race, ["cached", "4KiB"]) == {"NVIDIA": {}}
    refusal, advice = race.notes
    assert "refused the file with error 5027" in refusal and "udev record" in advice


@pytest.mark.parametrize("measure", ["cached", "4KiB", "16MiB"])
def test_a_library_that_moves_nothing_gets_no_figure(programs, tmp_path, measure):
    (file := tmp_path / "file").write_bytes(b"x" * (64 << 20))
    done = run([programs / "bench_files", stand_in(tmp_path / "libcufile.so.0"), file, measure])
    assert (done.returncode, done.stdout) == (1, "ready\n")
    assert "differ" in done.stderr


def test_a_failure_or_a_hang_costs_one_measure(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    contestant = importlib.import_module("contestant")
    probe = python("""
        import sys, time
        print("a greeting\\nready", flush=True)
        for name in sys.argv[1:]:
            if name == "hangs":
                time.sleep(600)
            if name == "fails":
                sys.exit("it broke")
            print(name, "failed: no luck" if name == "tells" else len(name), flush=True)
    """)
    race = contestant.Race(tmp_path, tmp_path, rounds=2, scratch=tmp_path, file_size=0, patience=3)
    figures = contestant.Contestant("peer", probe).figures(
        race, ["a", "hangs", "bb", "fails", "tells", "ccc"]
    )
    assert figures == {"a": 1, "bb": 2, "ccc": 3}
    assert race.notes == ["peer, hangs: no answer in 3 s", "peer, fails: it broke", "peer, tells: no luck"]


def test_the_chart_shows_the_tables_of_the_manual(tmp_path):
    page = Path(shutil.copy(ROOT / "docs/reference/performance.md", tmp_path))
    output_of([sys.executable, ROOT / "bench/report.py", page])
    chart = page.with_suffix(".svg").read_text()
    assert "whole read (the bus)" in chart
    assert chart == (ROOT / "docs/reference/performance.svg").read_text(), (
        "run bench/report.py docs/reference/performance.md"
    )
