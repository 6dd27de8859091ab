"""Every function of Cupric's bindings, called through the recorder."""

import importlib
import inspect

import pytest

from tests.conformance.helpers import LIBRARIES, LOOKUP_FLAGS, MODULES, OURS, RULES, report_of
from tests.conformance.recorder import is_inline, per_thread_suffix

pytestmark = pytest.mark.slow_under_asan

FIRST_WITH_PER_THREAD_STREAMS = 7000


def reports_of(report, module):
    for binding in RULES.bindings(LIBRARIES[module]):
        yield from ((binding.function, report[f"{module}.{name}"]) for name in binding.names)


@pytest.mark.parametrize("module", MODULES)
def test_no_function_is_left_out(module, recorded):
    offered = inspect.getmembers(importlib.import_module(f"cupric.bindings.{module}"), inspect.isbuiltin)
    called = {name for name in recorded(OURS) if name.startswith(f"{module}.")}
    assert called == {f"{module}.{name}" for name, _ in offered if name != "sizeof"}


@pytest.mark.parametrize("per_thread", [False, True])
@pytest.mark.parametrize("module", MODULES)
def test_what_arrives_and_what_comes_back(module, per_thread, recorded):
    for function, report in reports_of(recorded(OURS, per_thread), module):
        assert report, f"{function.name} crashed"
        for label, expected in report["expected"].items():
            assert report["observed"][label] == expected, f"{function.name}: {label}"


def test_driver_is_asked_for_the_legacy_stream(recorded):
    flags = LOOKUP_FLAGS["CU_GET_PROC_ADDRESS_LEGACY_STREAM"]
    for function, report in reports_of(recorded(OURS), "driver"):
        assert report["lookup"] == {"version": int(function.notes["since"]), "flags": flags}, function.name


def test_driver_is_asked_for_the_per_thread_stream(recorded):
    flags = LOOKUP_FLAGS["CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM"]
    for function, report in reports_of(recorded(OURS, True), "driver"):
        version = max(int(function.notes["since"]), FIRST_WITH_PER_THREAD_STREAMS)
        assert report["lookup"] == {"version": version, "flags": flags}, function.name


@pytest.mark.parametrize("per_thread", [False, True])
def test_runtime_symbols_follow_the_default_stream(per_thread, recorded):
    for function, report in reports_of(recorded(OURS, per_thread), "runtime"):
        suffix = per_thread_suffix(function) if per_thread else ""
        assert report["symbol"] == (None if is_inline(function) else function.name + suffix)


def test_short_arguments_are_refused_by_name(work_folder, with_recorder):
    refusals = report_of(OURS, "record_refusals", work_folder, **with_recorder)
    assert {refusal["kind"] for refusal in refusals} == {"length", "rows", "needs", "item", "lone"}
    for refusal in refusals:
        assert refusal["message"].startswith("{function}() argument '{argument}'".format(**refusal)), refusal
