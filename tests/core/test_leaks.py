"""Calls of the bindings and of cuda.core leak nothing, whether they succeed or fail."""

import json
import sys
from pathlib import Path

import awkward
from support import output_of


def test_references_and_blocks_stay_flat(tmp_path):
    script, count = Path(__file__).with_name("leak_calls.py"), 1_000_000 if awkward.DURATION else 25_000
    report = json.loads(output_of([sys.executable, script, count], cwd=tmp_path, CUPRIC_DEVICE="cpu"))
    print(report)
    assert count / 4 < report["failed"] < report["calls"] - count / 4
    # Every call is made in every round, so the least leak would grow by as many as there are rounds.
    growth = [report["blocks"], report["objects"], *map(abs, report["references"].values())]
    assert max(growth) < report["rounds"]
