"""The file engine's own tests, on drivers that make it work another way."""

import os

import pytest

from tests.support import output_of


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("watchdog", "file_stream"),
        ("watchdog", "file_stream_order"),
        ("watchdog", "file_stream_endings"),
        ("watchdog", "file_faults"),
        ("no-register", "file_stream"),
        ("no-register", "file_batch"),
        ("no-register", "file_contexts"),
    ],
)
def test_program(limit, name, programs):
    output_of(
        [programs / name],
        cwd=programs,
        CUPRIC_DEVICE="gpu",
        CUPRIC_DRIVER_LIBRARY=programs.parent / "lib/liblimited_driver.so",
        LIMITED_DEVICE=os.environ["CUPRIC_DEVICE"],
        LIMITED_DRIVER=limit,
    )
