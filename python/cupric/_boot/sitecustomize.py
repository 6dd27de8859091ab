"""`cupric run` puts this folder on PYTHONPATH, to reach interpreters in which Cupric is not installed.

Any Python may run this, even Python 2.
"""

import os
import sys

_folder = os.path.dirname(__file__)
if sys.version_info >= (3, 10):  # noqa: UP036
    # Only for this import, because the folder around the package holds another environment's packages.
    sys.path.insert(0, os.path.dirname(os.path.dirname(_folder)))
    try:
        __import__("cupric")
    finally:
        del sys.path[0]
    sys.modules["cupric._finder"].install()

# The one that this hides takes its place. If there is none, `site` expects the ImportError.
sys.path[:] = [entry for entry in sys.path if entry != _folder]
_ours = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
