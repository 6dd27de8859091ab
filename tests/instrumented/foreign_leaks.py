"""Runs at the start of instrumented_python, and excuses what NumPy and Python itself leak.

A suppression could not tell their objects from ours, since Python allocates both.
"""

import _imp
import _thread
import atexit
import gc

import _leak_check


def _excusing_numpy(step, name_of):
    """NumPy's extensions leak while they load."""

    def run(subject):
        if not name_of(subject).startswith("numpy."):
            return step(subject)
        gc.collect()  # empties Python's free lists, or a checked object could reuse an unchecked block
        result = _leak_check.call_unchecked(lambda: step(subject))
        gc.collect()
        return result

    return run


_imp.create_dynamic = _excusing_numpy(_imp.create_dynamic, lambda spec: spec.name)
_imp.exec_dynamic = _excusing_numpy(_imp.exec_dynamic, lambda module: module.__name__)


@atexit.register
def _excuse_daemon_threads():
    """Python ends them without freeing what they hold."""
    if _thread._count():
        _leak_check.abandon()
