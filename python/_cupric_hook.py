"""cupric.pth runs this in every Python process, so it is small, and imports `cupric` only when needed."""

import os
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _install_finder() -> "Any":
    """Replaces the placeholder with the real finder, and gives that. None if it is installed already."""
    try:
        from cupric._finder import _finder
    except ImportError:  # uninstalled while this process runs
        return None
    if _finder in sys.meta_path:
        return None
    sys.meta_path[:] = [_finder if each is Placeholder else each for each in sys.meta_path]
    return _finder


class Placeholder:
    """Waits in sys.meta_path until something asks for a `cuda` module or distribution."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: object = None) -> "Any":
        if name.partition(".")[0] == "cuda" and (finder := _install_finder()):
            return finder.find_spec(name, path)
        return None

    @staticmethod
    def find_distributions(context: "Any" = None) -> "Any":
        if (getattr(context, "name", None) or "").lower().startswith("cuda") and (
            finder := _install_finder()
        ):
            return finder.find_distributions(context)
        return []


def _has_nvidia_files() -> bool:
    # Some of the site's folders join sys.path only after this hook has run.
    for folder in {*sys.path, *site.getsitepackages()}:
        if os.access(f"{folder}/cuda", os.F_OK):
            for part in ("bindings", "core", "pathfinder"):
                if os.access(f"{folder}/cuda/{part}/__init__.py", os.F_OK):
                    return True
    return False


def start() -> None:
    if is_under_cupric_run := os.environ.get("_CUPRIC_ACTIVE"):
        from cupric._finder import install

        install()
    elif Placeholder not in sys.meta_path:
        sys.meta_path.insert(0, Placeholder)

    # Type checkers ask the interpreter for its sys.path, and so find the stubs of the `cuda.*` names. A path
    # line in the .pth file would not do: mypy prefers any typed package to NVIDIA's untyped ones, and
    # `import` would take the folder for a namespace package. The placeholder finds nothing in it.
    stubs = __file__.rpartition("/")[0] + "/cupric/.stubs"
    sys.path_importer_cache[stubs] = Placeholder
    # A venv runs its hooks twice, and only the second run knows which other sites it includes.
    if stubs in sys.path:
        sys.path.remove(stubs)
    if is_under_cupric_run or not _has_nvidia_files():
        sys.path.append(stubs)
