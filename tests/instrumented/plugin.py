"""A pytest plugin for instrumented builds: which tests they run, and the reports of child processes."""

import _thread
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.selection import deselect, has_marker

_SLOW = {"address": "slow_under_asan", "thread": "slow_under_tsan"}
_REPORT_FOLDER = pytest.StashKey[Path]()


def pytest_addoption(parser):
    parser.addoption("--instrumented", choices=["address", "thread", "coverage"], help="the kind of build")
    parser.addoption("--quick", action="store_true", help="leave out what is slow under this sanitizer")


def pytest_collection_modifyitems(config, items):
    kind, unwanted = config.getoption("--instrumented"), ["uninstrumented"]
    if kind != "coverage":
        unwanted.append("no_sanitizer")
        if config.getoption("--quick"):
            unwanted.append(_SLOW[kind])
    deselect(config, items, lambda item: has_marker(item, *unwanted))


# These are hooks, and not fixtures, so that they cover the C programs too.


def pytest_configure(config):
    folder = config.stash[_REPORT_FOLDER] = Path(tempfile.mkdtemp(prefix="cupric-reports-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        os.environ[name] += f":log_path={folder}/report"


def _take_reports(folder):
    reports = []
    for path in folder.iterdir():
        reports.append(path.read_text(errors="replace"))
        path.unlink()
    return "\n".join(reports)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """A report fails its test. One that expects its child to fail would take a sanitizer's exit for that."""
    try:
        yield
    finally:
        reports = _take_reports(item.config.stash[_REPORT_FOLDER])
        if "SUMMARY:" in reports:
            pytest.fail(reports, pytrace=False)
        print(reports, end="")  # warnings, which are shown if the test has failed
    if nextitem is None:
        assert _thread._count() == 0, "a thread that is left over would excuse this process's leaks"
