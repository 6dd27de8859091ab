"""A pytest plugin for instrumented builds: which tests they run, and the reports of child processes."""

import _thread
import os
import re
import sys
from pathlib import Path

import pytest

KIND = Path(sys.prefix).name

# These test the tools, the packaging or other people's programs.
NOT_OF_OUR_C = (
    "clients|interface|test_(c_library|docs|examples|file_benchmark|includes|load_safetensors|stubs|tools"
    "|vendor_.*)"
)
# Sanitizers refuse RTLD_DEEPBIND, and a program that was built without one cannot link to a library with one.
CANNOT_BE_SANITIZED = (
    "test_our_preloaded_library_serves_neither|test_symbols_in_the_process_come_first"
    "|test_cufftmp_calls_its_own_functions|test_every_library_loads_once|test_c_program_linked_to_the_driver"
)
WITH_THREADS = "test_c_programs|_races"
# These spend their time in starting processes, in NVRTC, or on many cases that run the same code.
SLOW = {
    "address": "test_(command|doctor|finder|pathfinder|loader|stand_in|recorded|signatures|checking)"
    "|test_(cpu_only|services|call_properties)|benchmark|file_long|nvrtc_knows|long_chains",
    "thread": r"\[(ptx_(integer|float|kernels)|image|base_map|cpu_refusals|file_(long|properties))"
    r"|benchmark|_races\.py",
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out what is slow under a sanitizer")


def pytest_ignore_collect(collection_path):
    return True if re.fullmatch(NOT_OF_OUR_C, collection_path.stem) else None


def pytest_collection_modifyitems(config, items):
    def is_wanted(name):
        if KIND == "thread" and not re.search(WITH_THREADS, name) and not config.getoption("--named"):
            return False
        if config.getoption("--quick") and re.search(SLOW[KIND], name):
            return False
        return KIND == "coverage" or not re.search(CANNOT_BE_SANITIZED, name)

    items[:] = [item for item in items if is_wanted(item.nodeid)]


@pytest.fixture(scope="session")
def report_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        os.environ[name] += f":log_path={folder}/report"
    yield folder
    assert _thread._count() == 0, "a thread that is left over would excuse this process's leaks"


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
    print(*reports, sep="", end="")  # warnings, which are shown if the test has failed
