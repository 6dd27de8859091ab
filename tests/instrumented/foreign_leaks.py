"""Runs at the start of instrumented_python. Other people's extensions, such as NumPy, leak while they load.

A suppression could not tell their Python objects from ours, since both are allocated inside Python.
"""

import _imp

import _may_leak


def _excuse(step, name_of):
    def run(subject):
        return step(subject) if name_of(subject).startswith("cupric.") else _may_leak.call(step, subject)

    return run


_imp.create_dynamic = _excuse(_imp.create_dynamic, lambda spec: spec.name)
_imp.exec_dynamic = _excuse(_imp.exec_dynamic, lambda module: module.__name__)
