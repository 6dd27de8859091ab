"""Cupric beside NVIDIA's bindings: what each offers, and what each does with the same calls."""

import pytest

from tests.conformance import differences
from tests.conformance.helpers import LOOKUP_FLAGS, OURS, THEIRS, report_of

pytestmark = [pytest.mark.uninstrumented, pytest.mark.downloads]


def differing(name, ours, theirs):
    """Ours may have aspects that theirs lacks."""
    return {
        f"{name} {key}": (ours.get(key), value) for key, value in theirs.items() if ours.get(key) != value
    }


@pytest.fixture(scope="module")
def inventories():
    return report_of(OURS, "inventory"), report_of(THEIRS, "inventory")


def test_names_arguments_values_and_reprs(inventories):
    ours, theirs = inventories
    found = {}
    for name, aspects in theirs.items():
        found |= (
            differing(name, ours[name], aspects) if name in ours else {f"{name} missing": (None, aspects)}
        )
    differences.check(found, differences.NAMES)


def test_every_function_of_theirs_is_compared(inventories, recorded):
    functions = {name for name, aspects in inventories[1].items() if "arguments" in aspects}
    assert recorded(THEIRS).keys() == {
        f for f in functions if not f.startswith("utils.") and "sizeof" not in f
    }


def test_what_arrives_and_what_comes_back(recorded):
    found = {}
    for name, report in recorded(THEIRS).items():
        assert report, f"NVIDIA's {name} crashed"
        for label, observed in report["observed"].items():
            found |= differing(f"{name} {label}", recorded(OURS)[name]["observed"][label], observed)
    differences.check(found, differences.CALLS)


def lookups(recorded, per_thread):
    for name, report in recorded(THEIRS, per_thread).items():
        if name.startswith("driver."):
            yield name, recorded(OURS, per_thread)[name]["lookup"], report["lookup"]


def test_versions_asked_of_the_driver(recorded):
    versions = {name: (ours["version"], theirs["version"]) for name, ours, theirs in lookups(recorded, False)}
    differences.check(
        {name: pair for name, pair in versions.items() if pair[0] != pair[1]}, differences.VERSIONS
    )


def test_per_thread_versions_asked_of_the_driver(recorded):
    """NVIDIA's asks so only for the functions that have such a form; the driver ignores it for the rest."""
    flags = LOOKUP_FLAGS["CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM"]
    asked = {
        name: (ours, theirs) for name, ours, theirs in lookups(recorded, True) if theirs["flags"] == flags
    }
    assert "driver.cuLaunchKernel" in asked
    assert {name: pair for name, pair in asked.items() if pair[0] != pair[1]} == {}


def test_option_values(work_folder, with_recorder):
    ours, theirs = (
        report_of(package, "record_options", work_folder, **with_recorder) for package in (OURS, THEIRS)
    )
    found = {}
    for key, words in theirs.items():
        found |= differing(key, ours[key], {kind: word for kind, word in words.items() if word != "refused"})
    differences.check(found, differences.OPTIONS)
