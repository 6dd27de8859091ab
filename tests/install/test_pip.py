"""Each way to install with pip, on each Python."""

import json
import re
import sys
import zipfile

import cupric
import pytest

from tests.install.environment import Environment, find_python
from tests.support import output_of

pytestmark = pytest.mark.dist

MIDDLE = [pytest.param(version, marks=pytest.mark.middle_python) for version in ("3.11", "3.12")]


@pytest.mark.parametrize("version", ["3.10", *MIDDLE, "3.13"])
def test_sdist_git_and_wheel(version, sdist, repository, quick_build, tmp_path):
    user = Environment(tmp_path, find_python(version))
    before = user.files()

    def check(source, *options):
        user.pip("install", source, *options, **quick_build)
        user.check_histogram()
        report = json.loads(user.output_of("cupric", "doctor", "--json"))["findings"][0]["facts"]
        assert report["python"].startswith(f"{version}.")
        assert report["path"] == str(user.site / "cupric")
        user.pip("uninstall", "--yes", "cupric")
        assert user.files() == before
        assert list(user.site.rglob("*cupric*")) == []

    check(sdist, "--no-cache-dir")
    # pip keeps the wheel that it builds from a commit, which spares us a third build.
    commit = output_of(["git", "--git-dir", repository, "rev-parse", "HEAD"])
    check(f"git+{repository.as_uri()}@{commit}", "--cache-dir=cache")
    (built,) = tmp_path.glob("cache/wheels/**/cupric-*.whl")
    check(built, "--no-index")


def test_wheel_is_small_and_portable(wheel):
    assert wheel.stat().st_size < 6_000_000
    verdict = " ".join(output_of([sys.executable, "-m", "auditwheel", "show", wheel]).split())
    assert (
        re.search(r'consistent with the following platform tag: "(manylinux\w+)"', verdict)[1] in wheel.name
    )
    # auditwheel would have put any library that we need, and a system may lack, into cupric.libs.
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert tops == {"cupric", "cupric.pth", "_cupric_hook.py", f"cupric-{cupric.__version__}.dist-info"}


@pytest.mark.parametrize("extra", ["cu12", "cu13"])
def test_extra_brings_every_library(extra, wheel, tmp_path):
    user = Environment(tmp_path)
    user.pip("install", "--no-compile", f"{wheel}[{extra}]")
    user.check_histogram(CUPRIC_NVRTC_LIBRARY=None)
    # With no device chosen, the runtime is NVIDIA's even where there is no GPU.
    report = user.run("cupric", "doctor", "--json", CUPRIC_NVRTC_LIBRARY=None, CUPRIC_DEVICE=None).stdout
    found = {each["topic"]: each["facts"] for each in json.loads(report)["findings"]}
    for topic in ("NVRTC", "cudart", "nvJitLink", "nvFatbin", "NVVM"):
        assert found[topic]["path"].startswith(f"{user.site}/nvidia/")
