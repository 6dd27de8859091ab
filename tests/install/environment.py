"""A new user's virtual environment, outside the checkout and blind to .venv."""

import array
import collections
import hashlib
import os
import shutil
import sys
from pathlib import Path

from cupric.pathfinder import load_nvidia_dynamic_lib

from tests.support import ROOT, output_of, run

_INHERITED = ("VIRTUAL_ENV", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "LD_PRELOAD", "_CUPRIC_ACTIVE")
_PATH = [entry for entry in os.environ["PATH"].split(":") if Path(entry) != Path(sys.prefix, "bin")]
# Builds share their objects only if one CMake writes their flags. pip takes the machine's, if it has one.
PATH_WITH_CMAKE = ":".join([*_PATH, f"{sys.prefix}/bin"])


def nvrtc_path():
    return load_nvidia_dynamic_lib("nvrtc").abs_path


def find_python(version):
    """From PATH or pyenv, or else from conda-forge into build/."""
    name, prefix = f"python{version}", ROOT / "build/pythons" / version
    candidates = [shutil.which(name, path=":".join(_PATH)), prefix / "bin" / name]
    if shutil.which("pyenv"):
        candidates.append(Path(run(["pyenv", "prefix", version]).stdout.strip(), "bin", name))
    probe = "import ensurepip, sysconfig; open(sysconfig.get_path('include') + '/Python.h')"
    for python in candidates:
        if python and os.path.exists(python) and run([python, "-c", probe]).returncode == 0:
            return python
    assert shutil.which("micromamba"), f"this needs {name} with its headers and venv, or micromamba"
    output_of(["micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", f"python={version}"])
    return prefix / "bin" / name


class Environment:
    def __init__(self, folder, python=None):
        """With no `python` it is this one's, and saves time by borrowing .venv's pip."""
        self.pip_command = (
            ["python", "-m", "pip"] if python else [sys.executable, "-m", "pip", "--python=venv"]
        )
        self.folder, self.prefix = folder, folder / "venv"
        self.variables = dict.fromkeys(_INHERITED) | {
            "PATH": ":".join([f"{self.prefix}/bin", *_PATH]),
            "CUPRIC_DEVICE": "auto",
            "CUPRIC_NVRTC_LIBRARY": nvrtc_path(),  # spares each environment a download
        }
        self.output_of(
            python or sys.executable, "-m", "venv", self.prefix, *[] if python else ["--without-pip"]
        )
        (self.site,) = self.prefix.glob("lib/python*/site-packages")

    def run(self, *command, **variables):
        return run(command, cwd=self.folder, **self.variables | variables)

    def output_of(self, *command, **variables):
        return output_of(command, cwd=self.folder, **self.variables | variables)

    def pip(self, *arguments, **variables):
        return self.output_of(*self.pip_command, *arguments, **variables)

    def files(self):
        """A digest of each file, other than those that Python compiles by itself."""
        paths = [*self.site.rglob("*"), *self.prefix.glob("bin/*")]
        return {
            str(path.relative_to(self.prefix)): hashlib.sha1(path.read_bytes()).digest()
            for path in paths
            if path.is_file() and path.suffix != ".pyc"
        }

    def check_histogram(self, *launcher, **variables):
        data = os.urandom(5000)
        (self.folder / "data").write_bytes(data)
        (self.folder / "counts").unlink(missing_ok=True)
        shutil.copy(ROOT / "examples/histogram.py", self.folder)
        self.output_of(*launcher, "python", "histogram.py", "data", "counts", **variables)
        expected = collections.Counter(data)
        assert list(array.array("Q", (self.folder / "counts").read_bytes())) == [
            expected[i] for i in range(256)
        ]
