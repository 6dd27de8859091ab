"""These install what `make dist` has built; `make test-install` does both."""

import os
import shutil
import tarfile

import pytest

from tests.support import ROOT, output_of


def _made(pattern):
    found = list(ROOT.glob(f"dist/{pattern}"))
    assert len(found) == 1, "run `make dist` first"
    return found[0]


@pytest.fixture(scope="session")
def wheel():
    return _made("*.whl")


@pytest.fixture(scope="session")
def sdist():
    return _made("*.tar.gz")


@pytest.fixture(scope="session")
def unpacked_sdist(sdist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A repository whose one commit is the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    output_of([*git, "init", "--bare", folder])
    git += ["--git-dir", folder, "--work-tree", ROOT]
    output_of([*git, "add", "--all"], cwd=ROOT)
    output_of([*git, "commit", "--message", "The working tree"], cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def quick_build(tmp_path_factory):
    """Variables for unoptimised builds, which share their objects if there is ccache."""
    variables = {"SKBUILD_CMAKE_BUILD_TYPE": "None", "TMPDIR": tmp_path_factory.mktemp("builds")}
    if shutil.which("ccache"):
        # Each build is two folders below its own copy of the source, so relative paths agree.
        variables |= {
            "CC": os.environ.get("CC", "cc"),  # or each Python would name the one that built it
            "CMAKE_C_COMPILER_LAUNCHER": "ccache",
            "CCACHE_DIR": ROOT / "build/ccache",
            "CCACHE_BASEDIR": tmp_path_factory.getbasetemp(),
            "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",  # generated headers are brand new
            "SKBUILD_BUILD_DIR": "build/quick",
        }
    return variables
