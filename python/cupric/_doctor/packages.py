"""Cupric's own installation, and whose `cuda.*` a program gets."""

import importlib.util
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import cupric
from cupric._doctor.finding import Finding
from cupric._finder import ACTIVE_VARIABLE

PACKAGE = Path(cupric.__file__).resolve().parent
REINSTALL = f"Install Cupric again, with `{sys.executable} -m pip install --force-reinstall`."
_PARTS = ("bindings", "core", "pathfinder")


def installation() -> Iterator[Finding]:
    facts = {
        "version": cupric.__version__,
        "path": str(PACKAGE),
        "python": platform.python_version(),
        "interpreter": sys.executable,
    }
    summary = "{version} for Python {python}, in {path}".format_map(facts)
    try:
        importlib.import_module("cupric._native")
    except ImportError as error:
        yield Finding("Cupric", "fault", f"{summary}; its extension does not load: {error}", REINSTALL, facts)
    else:
        yield Finding("Cupric", "ok", summary, facts=facts)


def _nvidia_packages() -> dict[str, str | None]:
    """Each one's version. This reads the folders, since under `cupric run` the import system shows ours."""
    found: dict[str, str | None] = {}
    for part in _PARTS:
        for folder in map(Path, sys.path):
            if os.path.isfile(folder / "cuda" / part / "__init__.py"):
                record = next(folder.glob(f"cuda_{part}-*.dist-info"), None)
                found.setdefault(f"cuda-{part}", record.stem.partition("-")[2] if record else None)
    return found


def _provider(part: str) -> str | None:
    try:
        spec = importlib.util.find_spec(f"cuda.{part}")
    except ImportError:
        return None
    if not spec or not spec.origin:
        return None
    return "cupric" if Path(spec.origin).resolve().is_relative_to(PACKAGE) else "nvidia"


def cuda_names() -> Iterator[Finding]:
    theirs = _nvidia_packages()
    listed = ", ".join(f"{name} {version or '(version unknown)'}" for name, version in theirs.items())
    providers = {f"cuda.{part}": _provider(part) for part in _PARTS}
    missing = " and ".join(name for name, provider in providers.items() if not provider)
    facts = {"providers": providers, "nvidia_packages": theirs}
    use_run = "For Cupric's, start the program with `cupric run`"

    if "cupric" in providers.values():
        if os.environ.get(ACTIVE_VARIABLE):
            reason = "this is under `cupric run`" + (f", which hides {listed}" if theirs else "")
        else:
            reason = "none of NVIDIA's packages is installed"
        yield Finding("cuda.*", "ok", f"Cupric's, because {reason}", facts=facts)
    elif theirs:
        summary = f"NVIDIA's, because this environment has {listed}"
        if missing:
            summary += f"; so {missing} cannot be imported"
        remedy = f"{use_run}, or run `pip uninstall {' '.join(theirs)}`."
        yield Finding("cuda.*", "warning", summary, remedy, facts)
    else:
        summary = "not Cupric's, because its start-up hook runs only from a site-packages folder"
        yield Finding("cuda.*", "warning", summary, f"{use_run}, or call cupric.activate() first.", facts)
