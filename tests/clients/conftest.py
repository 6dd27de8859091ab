"""Other people's packages on Cupric. A test marked `client(MODULE)` is deselected if that cannot run here."""

import sys
from importlib import metadata

import numpy

from tests.clients.hosting import IS_FETCHED, installed
from tests.support.selection import deselect, marker_arguments

# What `make test` fetches. One of these that is missing must fail its tests, and not hide them.
_FETCHED = {"Cython", "mpi4py", "numba_cuda"} | ({"kvikio"} if sys.version_info >= (3, 11) else set())


def _numpy_is_too_new_for_numba():
    return metadata.version("numba-cuda").startswith("0.30.") and not hasattr(numpy, "row_stack")


def _usable(clients):
    found = set(installed(*clients))
    if IS_FETCHED:
        return found | _FETCHED
    if "numba_cuda" in found and _numpy_is_too_new_for_numba():
        found.remove("numba_cuda")
    return found


def pytest_collection_modifyitems(config, items):
    if wanted := {client for item in items for client in marker_arguments(item, "client")}:
        missing = wanted - _usable(wanted)
        deselect(config, items, lambda item: marker_arguments(item, "client") & missing)
