"""Cupric and NVIDIA's own packages in one environment."""

import json
import sys
from pathlib import Path

import numpy
import pytest

from tests.install.environment import Environment
from tests.support import ROOT, output_of

pytestmark = pytest.mark.dist

NAMES = ["cuda-bindings", "cuda-core", "cuda-pathfinder"]
# Prints the top folders from which the three packages' modules came, once they have worked.
WHO = """
import os, sys, sysconfig
import cuda.bindings.nvrtc, cuda.core, cuda.pathfinder
assert cuda.bindings.nvrtc.nvrtcVersion()[:2] == (0, 13)
names = [f"{top}.{part}" for top in ("cuda", "cupric") for part in ("bindings", "core", "pathfinder")]
files = [module.__file__ for name, module in sys.modules.items() if name.startswith(tuple(names))]
print(*{os.path.relpath(file, sysconfig.get_path("platlib")).split("/")[0] for file in files if file})
"""


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("theirs")
    pins = [
        line
        for line in (ROOT / "requirements/bench.txt").read_text().split()
        if line.startswith(tuple(NAMES))
    ]
    output_of([sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder, *pins])
    return list(folder.iterdir())


@pytest.fixture
def user(tmp_path):
    made = Environment(tmp_path)
    for name in ("numpy", "numpy.libs", "nvidia"):  # what NVIDIA's packages need
        (made.site / name).symlink_to(Path(numpy.__file__).parent.with_name(name))
    return made


def who(user, *launcher):
    return user.output_of(*launcher, "python", "-c", WHO)


def install(user, *wheels):
    """Gives the files that this added, having checked that it changed no other."""
    before = user.files()
    user.pip("install", "--no-deps", "--no-index", "--no-compile", *wheels)
    after = user.files()
    assert before.items() < after.items()
    return after.keys() - before.keys()


def uninstall(user, names, added):
    before = user.files()
    user.pip("uninstall", "--yes", *names)
    assert user.files() == {path: digest for path, digest in before.items() if path not in added}


def check_both(user):
    assert who(user) == "cuda"
    assert who(user, "cupric", "run") == "cupric"
    user.check_histogram("cupric", "run")
    late = user.run("python", "-c", "import cuda.bindings, cupric; cupric.activate()")
    assert "NVIDIA's cuda.bindings is already imported" in late.stderr
    names = json.loads(user.output_of("cupric", "doctor", "--json"))["findings"][1]["facts"]
    assert set(names["providers"].values()) == {"nvidia"}
    listed = json.loads(user.pip("list", "--format=json"))
    assert names["nvidia_packages"] == {
        each["name"]: each["version"] for each in listed if each["name"] in NAMES
    }


def test_cupric_first(user, wheel, theirs):
    ours = install(user, wheel)
    assert who(user) == "cupric"
    added = install(user, *theirs)
    check_both(user)
    uninstall(user, NAMES, added)
    assert who(user) == "cupric"
    user.check_histogram()
    uninstall(user, ["cupric"], ours)


def test_nvidia_first(user, wheel, theirs):
    install(user, *theirs)
    added = install(user, wheel)
    check_both(user)
    uninstall(user, ["cupric"], added)
    assert who(user) == "cuda"
    assert user.run("python", "-c", "pass").stderr == ""
