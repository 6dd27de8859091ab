"""Where things are, and the descriptions that every conformance test starts from."""

import json
import os
import sys

import description
from rules import Rules

from tests.support import IMPORT_PATH, ROOT, output_of

TOOLS = ROOT / "tools"
VENDOR = ROOT / "build/conformance"  # `make test` fills it
VENDOR_HEADERS = VENDOR / "include"

OURS, THEIRS = "cupric", "cuda"

RULES = Rules(description.read_all(description.API_FOLDER))
LIBRARIES = {library.name: library for library in RULES.libraries}
LOOKUP_FLAGS = RULES.root("CUdriverProcAddress_flags").values

# cuFile has tests of its own, since Cupric implements that library too.
MODULES = [name for name in LIBRARIES if name != "cufile"]


def compile_c(source, *flags):
    return output_of([os.environ.get("CC", "cc"), *flags, "-x", "c", "-"], input=source)


def report_of(package, script, *arguments, **variables):
    """The JSON that one of our scripts prints about a package, from a process of its own."""
    if package == THEIRS:
        # Without `site`, Cupric's finder is not installed.
        flags, path = ["-S"], VENDOR / "site"
    else:
        flags, path = [], os.environ.get("PYTHONPATH")
    variables["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, [*IMPORT_PATH, path])))
    command = [sys.executable, *flags, "-m", f"tests.conformance.{script}", package, *arguments]
    return json.loads(output_of(command, **variables))
