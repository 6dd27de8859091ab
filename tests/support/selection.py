"""Choosing tests by marker. Those that cannot run here are deselected, since a skip counts as a failure."""

import importlib
from importlib.util import find_spec

import pytest


def deselect(config, items, is_unwanted):
    kept, unwanted = [], []
    for item in items:
        (unwanted if is_unwanted(item) else kept).append(item)
    config.hook.pytest_deselected(items=unwanted)
    items[:] = kept


def has_marker(item, *names):
    return any(item.get_closest_marker(name) for name in names)


def marker_arguments(item, name):
    return {argument for marker in item.iter_markers(name) for argument in marker.args}


def deselect_for_this_machine(config, items, has_gpu):
    """Applies the markers `gpu` and `needs`."""
    if not has_gpu:
        deselect(config, items, lambda item: has_marker(item, "gpu"))
    deselect(config, items, lambda item: not all(map(find_spec, marker_arguments(item, "needs"))))


def import_if_installed(name):
    """For a file whose tests are marked `needs(name)`: it is collected before they are deselected."""
    return importlib.import_module(name) if find_spec(name) else None


def mark_as_compiling(item):
    """As a conftest.py's `pytest_itemcollected`, marks each Python test of its folder `compiles`."""
    if isinstance(item, pytest.Function):
        item.add_marker("compiles")
