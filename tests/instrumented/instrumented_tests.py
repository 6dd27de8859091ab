"""A pytest plugin for instrumented builds: what they leave out, and the reports of child processes."""

import os

import pytest


@pytest.fixture(scope="session")
def report_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
        os.environ[name] += f":log_path={folder}/report"
    return folder


@pytest.fixture(autouse=True)
def no_report(report_folder):
    """A test that expects its child to fail would take a sanitizer's exit for that."""
    yield
    reports = []
    for path in report_folder.iterdir():
        reports.append(path.read_text(errors="replace"))
        path.unlink()
    if any("SUMMARY:" in report for report in reports):
        pytest.fail("\n".join(reports), pytrace=False)
