"""The manual's commands that build or install, in a fresh clone."""

import sys

import pytest

from tests.docs.snippets import PAGES, snippets_of
from tests.install.environment import PATH_WITH_CMAKE, Environment
from tests.support import ROOT, output_of

pytestmark = pytest.mark.dist


def to_run(page):
    return [snippet for snippet in snippets_of(page) if snippet.sets_up]


@pytest.mark.parametrize("page", [*filter(to_run, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run(page, repository, quick_build, tmp_path):
    output_of(["git", "clone", repository, tmp_path])
    (tmp_path / "FILE").write_bytes(b"abc")
    user = Environment(tmp_path, sys.executable)
    variables = quick_build | {
        "PATH": f"{user.prefix}/bin:{PATH_WITH_CMAKE}",
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_GENERATOR": "Ninja",
        "CUPRIC_NVRTC_LIBRARY": None,
        # make's downloads and the whole suite have been tested by the time that this runs.
        "MAKEFLAGS": None,
        "WERROR": None,
        "OFFLINE": "1",
        "PYTHON": sys.executable,
        "TESTS": "tests/cli/test_command.py::test_paths",
    }
    for snippet in to_run(page):
        snippet.check(user.run("bash", "-euo", "pipefail", "-c", snippet.code, **variables))
