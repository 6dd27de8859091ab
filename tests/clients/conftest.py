"""A client's tests are collected if it is installed and can run on the device in use."""

import os
import sys
from importlib import metadata

import numpy

from tests.clients.hosting import IS_FETCHED, installed

_ANYWHERE = {"Cython": "cython", "kvikio": "kvikio", "mpi4py": "mpi", "numba_cuda": "numba"}
_ONLY_ON_A_GPU = {"cupy": "cupy", "torch": "torch"}  # they call NVIDIA's libcudart


def _numpy_is_too_new_for_numba():
    return metadata.version("numba-cuda").startswith("0.30.") and not hasattr(numpy, "row_stack")


_can_run = _ANYWHERE | (_ONLY_ON_A_GPU if os.environ["CUPRIC_DEVICE"] == "gpu" else {})
_present = set(installed(*_can_run))
if IS_FETCHED:  # then a missing one must fail
    _present |= _ANYWHERE.keys() - ({"kvikio"} if sys.version_info < (3, 11) else set())
elif "numba_cuda" in _present and _numpy_is_too_new_for_numba():
    _present.remove("numba_cuda")

collect_ignore = [
    f"test_{name}.py" for module, name in (_ANYWHERE | _ONLY_ON_A_GPU).items() if module not in _present
]
