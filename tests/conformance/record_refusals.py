"""Prints as JSON what each call that would overrun an argument raises. C must not be entered.

usage: record_refusals.py PACKAGE FOLDER
"""

import json
import sys
from pathlib import Path

from tests.conformance import cases
from tests.conformance.harness import Harness
from tests.conformance.helpers import LIBRARIES, MODULES, RULES


def _shortened(exchange):
    """Arguments that are one item or one byte too short for what C will touch."""
    argument, notes = exchange.argument, exchange.notes
    if "rows" in notes:
        rows, pitch = (exchange.case.chosen[exchange.field.siblings[note]] for note in ("rows", "pitch"))
        yield "rows", bytearray((rows - 1) * pitch + exchange.count - 1)
    elif notes.keys() & {"count", "sized_by"}:
        yield "length", argument[:-1]
    if "needs" in notes:
        yield "needs", bytearray(int(notes["needs"]) - 1)
    if "each" in notes:
        yield "item", [*argument[:-1], bytearray(1)]
    if "or_address" in notes and exchange.field.type in RULES.items:
        yield "lone", argument[0]


def _refusals(harness, binding):
    function = getattr(harness.modules[binding.library.name], binding.name)
    case = cases.Case(binding, "position", harness.samples[binding.library.name], has_room_for_padding=True)
    inputs = {e.field.name: e.argument for e in case.exchanges if e.field.is_input}
    entered = []
    harness.expect(binding.function.name, lambda slots, result: entered.append(binding.name))
    for exchange in case.exchanges:
        for kind, short in _shortened(exchange) if exchange.field.is_input else ():
            try:
                function(**inputs | {exchange.field.name: short})
                message = ""
            except (ValueError, RuntimeError) as error:
                message = str(error)
            yield {
                "kind": kind,
                "function": binding.name,
                "argument": exchange.field.name,
                "message": message,
            }
    assert not entered, entered


def main(package, folder):
    harness = Harness(package, Path(folder))
    bindings = [binding for name in MODULES for binding in RULES.bindings(LIBRARIES[name])]
    print(json.dumps([refusal for binding in bindings for refusal in _refusals(harness, binding)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
