"""`cupric run` puts this folder on PYTHONPATH, to reach interpreters in which Cupric is not installed."""

import os
import sys


def _install_cupric(package: str) -> None:
    # Only for this import, because the folder around the package holds another environment's packages.
    sys.path.insert(0, os.path.dirname(package))
    try:
        __import__("cupric")
    finally:
        del sys.path[0]
    sys.modules["cupric._finder"].install()


def _run_hidden_sitecustomize(folder: str) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_folder = os.path.dirname(__file__)
if sys.version_info >= (3, 10):  # noqa: UP036 - a child may be any Python 3
    _install_cupric(os.path.dirname(_folder))
_run_hidden_sitecustomize(_folder)
