"""Calls of the bindings and of cuda.core leak nothing, whether they succeed or fail."""

import json

import pytest

from tests.support import awkward, output_of_module

pytestmark = pytest.mark.properties


def test_references_and_blocks_stay_flat(tmp_path):
    count = 1_000_000 if awkward.DURATION else 25_000
    report = json.loads(
        output_of_module("tests.core.measure_leaks", count, cwd=tmp_path, CUPRIC_DEVICE="cpu")
    )
    print(report)
    assert count / 4 < report["failed"] < report["calls"] - count / 4
    # Every call is made in every round, so the least leak would grow by as many as there are rounds.
    growth = [report["blocks"], report["objects"], *map(abs, report["references"].values())]
    assert max(growth) < report["rounds"]
