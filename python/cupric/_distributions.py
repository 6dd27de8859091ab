"""What `importlib.metadata` says of NVIDIA's distributions while Cupric answers for their modules."""

import os
import re
from importlib import import_module, metadata
from pathlib import Path

from cupric import __version__

# The module whose version each has. cuda-python only bundles the others.
_MODULES = {
    "cuda-bindings": "cuda.bindings",
    "cuda-core": "cuda.core",
    "cuda-pathfinder": "cuda.pathfinder",
    "cuda-python": "cuda.bindings",
}


class _Served(metadata.Distribution):
    """Has a name and a version, but no files and no requirements."""

    def __init__(self, name: str, version: str) -> None:
        fields = {"Metadata-Version": "2.1", "Name": name, "Version": version}
        fields["Summary"] = f"Served by Cupric {__version__}"
        self._text = "".join(f"{key}: {value}\n" for key, value in fields.items())

    def read_text(self, filename: str) -> str | None:
        return self._text if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / ".stubs" / path


def named(name: str) -> list[metadata.Distribution]:
    name = re.sub(r"[-_.]+", "-", name).lower()
    if name not in _MODULES:
        return []
    return [_Served(name, import_module(_MODULES[name]).__version__)]
