"""`cupric run` puts this folder on PYTHONPATH, to reach interpreters in which Cupric is not installed."""

import os
import sys


def _install_cupric(package: str) -> None:
    from importlib.util import module_from_spec, spec_from_file_location

    # By location, because the folder around the package holds another environment's packages.
    if "cupric" not in sys.modules:
        spec = spec_from_file_location("cupric", os.path.join(package, "__init__.py"))
        assert spec and spec.loader
        sys.modules["cupric"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["cupric"])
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
