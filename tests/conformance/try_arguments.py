"""Tries awkward values as each argument of each function, and prints as JSON what went wrong.

usage: try_arguments.py PACKAGE FOLDER
"""

import collections
import json
import sys
import warnings
from pathlib import Path

from tests.conformance import cases
from tests.conformance.awkward_arguments import Trials
from tests.conformance.harness import Harness
from tests.conformance.helpers import LIBRARIES, RULES
from tests.conformance.oracle import Oracle
from tests.conformance.recorder import is_inline
from tests.conformance.samples import store
from tests.support import awkward

# On success two of these copy a struct to a raw address, and two expect a raw address to be called.
_MUST_FAIL = ("get_driver_properties", "get_statistics", "add_stream_callback", "launch_host_function")


def _fault(harness, case, at, trial, by_keyword):
    """Makes the call, and says what went wrong with it, or gives None."""
    binding, verdicts = case.binding, []
    inputs = {
        e.field.name: trial.argument if e.at == at else e.argument for e in case.exchanges if e.field.is_input
    }

    def play(slots, result):
        case.slots = slots
        verdicts.append(trial.arrived and trial.arrived(slots[at]))
        if binding.function.notes.get("wrapper") in _MUST_FAIL:
            store(result, bytes([cases.FAILURE]))

    harness.expect(binding.function.name, play)
    function = getattr(harness.modules[binding.library.name], binding.name)
    try:
        made = function(**inputs) if by_keyword else function(*inputs.values())
    except awkward.OwnError:
        return "raised, though the oracle accepts it" if trial.arrived else None
    except Exception as error:
        if verdicts and getattr(error, "status", None) == cases.FAILURE:
            return None if trial.arrived else "was not refused"  # C was given the wrapper's own memory
        names = inputs if trial.may_clash else [binding.fields[at].name]
        is_named = str(error).startswith(tuple(f"{binding.name}() argument '{name}'" for name in names))
        is_due = not verdicts and (trial.may_clash or not trial.arrived)
        return None if is_named and is_due else f"raised {error!r:.200}"
    if is_inline(binding.function):
        offset = sum(case.samples.size(field.type) for field in binding.fields[:at])
        verdicts.append(trial.arrived and trial.arrived(made.getPtr() + offset))
    return None if verdicts == [True] else "a wrong value reached C" if trial.arrived else "was not refused"


def _cases(harness, destroying):
    for binding in (binding for library in LIBRARIES.values() for binding in RULES.bindings(library)):
        if any("destroys" in field.declaration.notes for field in binding.fields) != destroying:
            continue
        has_selected = any(field.role == "SELECTED" for field in binding.fields)
        for label in cases.selectors(binding) if has_selected else ["position"]:
            yield cases.Case(binding, label, harness.samples[binding.library.name], has_room_for_padding=True)


def _rounds(harness):
    """A destroyed handle is of no use to the other functions, so destroying comes once, at the end."""
    repeated = list(_cases(harness, destroying=False))
    for pick in awkward.rounds(share=0.1):
        yield pick, repeated
    yield next(iter(awkward.rounds(share=0.1))), _cases(harness, destroying=True)


def main(package, folder):
    warnings.simplefilter("ignore")  # NumPy's, about what it converts
    harness = Harness(package, Path(folder))
    oracle = Oracle(Path(folder), harness.facts)
    harness.modules["driver"].cuInit(0)
    faults, tried, counts = {}, set(), collections.Counter()
    for pick, every_case in _rounds(harness):
        for case in every_case:
            name = f"{case.binding.library.name}.{case.binding.name}"
            print(name, file=sys.stderr)  # so that a crash can be placed
            tried.add(name)
            for exchange in (e for e in case.exchanges if e.field.is_input):
                for trial in Trials(exchange, oracle, pick):
                    counts["sound" if trial.arrived else "wrong"] += 1
                    if fault := _fault(harness, case, exchange.at, trial, by_keyword=counts.total() % 3 == 0):
                        faults[f"{name}({exchange.field.name}={awkward.shown(trial.argument)})"] = fault
    print(json.dumps({"faults": faults, "functions": sorted(tried)} | counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
