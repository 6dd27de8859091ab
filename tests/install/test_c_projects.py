"""Outside projects, built against `cmake --install` and against the wheel."""

import re
import shlex
import zipfile

import cupric
import pytest

from tests.install.environment import PATH_WITH_CMAKE, nvrtc_path
from tests.support import CUFILE_OUTPUT, CUFILE_PROGRAM, ROOT, output_of, run

pytestmark = pytest.mark.dist

VERSION = cupric.__version__


@pytest.fixture(scope="module")
def installed(unpacked_sdist, quick_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    options = ["-GNinja", "-DCUPRIC_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_INSTALL_LIBDIR=lib"]
    for step, rest in (("-B", options), ("--build", []), ("--install", ["--prefix", folder / "first"])):
        output_of(
            ["cmake", step, "build/quick", *rest], cwd=unpacked_sdist, PATH=PATH_WITH_CMAKE, **quick_build
        )
    # The installation must work with its build gone, and after it has been moved.
    (unpacked_sdist / "build").rename(unpacked_sdist / "gone")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(params=["cmake --install", "wheel"])
def prefix(request, tmp_path):
    if request.param != "wheel":
        return request.getfixturevalue("installed")
    zipfile.ZipFile(request.getfixturevalue("wheel")).extractall(tmp_path / "site")
    return tmp_path / "site/cupric"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "histogram.c").write_text((ROOT / "examples/histogram.c").read_text())
    (tmp_path / "files.c").write_text(CUFILE_PROGRAM)
    return tmp_path


def check_programs(folder, **variables):
    assert output_of([folder / "files"], **variables) == CUFILE_OUTPUT
    (folder / "data").write_bytes(b"abc")
    variables |= {"CUPRIC_DEVICE": "auto", "CUPRIC_NVRTC_LIBRARY": nvrtc_path()}
    assert re.search(r"^60-6f #+ 3$", output_of([folder / "histogram", folder / "data"], **variables), re.M)


def test_libraries_are_versioned(installed):
    for name in ("cupric", "cufile", "cupric_cpu"):
        for link in (f"lib{name}.so", f"lib{name}.so.0"):
            assert (installed / "lib" / link).resolve(strict=True).name == f"lib{name}.so.{VERSION}"
    assert list(installed.glob("lib/libcuda*")) == []


def test_libraries_look_only_beside_themselves(prefix):
    for library in prefix.rglob("*.so*"):
        paths = re.findall(r"Library r\w*path: \[(.*)\]", output_of(["readelf", "--dynamic", library]))
        assert paths in (["$ORIGIN"], ["$ORIGIN/.."], ["$ORIGIN/lib"]), library


def test_cmake_package(prefix, project):
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(outside C)
        find_package(cupric ${wanted} REQUIRED)
        add_executable(histogram histogram.c)
        target_link_libraries(histogram cupric::cupric)
        add_executable(files files.c)
        target_link_libraries(files cupric::cufile)
    """)
    configure = ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    assert f"version: {VERSION}" in run([*configure, "-Dwanted=99"], cwd=project).stderr
    output_of([*configure, f"-Dwanted={VERSION}"], cwd=project)
    output_of(["cmake", "--build", "build"], cwd=project)
    check_programs(project / "build")


def test_pkg_config(prefix, project):
    def ask(*question):
        return shlex.split(output_of(["pkg-config", *question], PKG_CONFIG_PATH=prefix / "lib/pkgconfig"))

    for name, program in (("cupric", "histogram"), ("cupric-cufile", "files")):
        assert ask("--modversion", name) == [VERSION]
        output_of(["cc", f"{program}.c", "-o", program, *ask("--cflags", "--libs", name)], cwd=project)
    # The wheel's files also give the programs their library path.
    check_programs(project, LD_LIBRARY_PATH=None if prefix.name == "cupric" else prefix / "lib")
