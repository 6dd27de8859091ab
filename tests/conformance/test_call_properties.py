"""Whatever is passed to a function, C gets exactly what it means, or an error names the argument."""

import importlib
import inspect

import pytest

from tests.conformance.helpers import LIBRARIES, OURS, report_of

pytestmark = [pytest.mark.slow_under_asan, pytest.mark.properties]


def test_every_argument_of_every_function(work_folder, with_recorder):
    report = report_of(OURS, "try_arguments", work_folder, **with_recorder)
    print(
        f"{len(report['functions'])} functions, {report['sound']} sound and {report['wrong']} wrong arguments"
    )
    assert report["faults"] == {}
    for module in LIBRARIES:
        offered = inspect.getmembers(importlib.import_module(f"cupric.bindings.{module}"), inspect.isbuiltin)
        generated = {
            f"{module}.{each.__name__}" for _, each in offered if each.__module__ != "cupric._native"
        }
        assert generated == {name for name in report["functions"] if name.startswith(f"{module}.")}
