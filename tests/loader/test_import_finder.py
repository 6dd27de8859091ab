"""Which package serves `cuda.*`, with and without a stand-in for NVIDIA's packages."""

import sys
from importlib import metadata
from pathlib import Path

import cupric
import pytest

from tests.support import CUPRIC, output_of, python, run

pytestmark = pytest.mark.slow_under_asan

SITE = Path(cupric.__file__).parent.parent
WHO = "import cuda.bindings.driver, cuda.core; print(cuda.bindings.driver.__name__, cuda.core.__name__)"


def started(code, *folders):
    """A bare interpreter that sees these folders and then runs Cupric's start-up hook."""
    prologue = f"import site, sys; sys.path[:0] = {list(map(str, folders))}; "
    hook = f"sys.path.append({str(SITE)!r}); site.addpackage({str(SITE)!r}, 'cupric.pth', None)\n"
    return [sys.executable, "-I", "-S", "-c", prologue + hook + code]


@pytest.fixture
def nvidia(tmp_path):
    for name in (
        "bindings/__init__",
        "bindings/driver",
        "bindings/theirs",
        "core/__init__",
        "pathfinder/__init__",
        "pathfinder/theirs",
        "other/__init__",
    ):
        path = tmp_path / f"cuda/{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return tmp_path


def test_names_are_the_very_same_modules():
    import cuda.bindings.driver
    import cuda.cuda
    import cupric.bindings.driver
    import cupric.bindings.nvrtc
    from cuda import core, cudart, nvrtc, pathfinder
    from cuda.core._utils import cuda_utils

    assert cuda.cuda is cuda.bindings.driver is cupric.bindings.driver
    assert cudart is sys.modules["cupric.bindings.runtime"]
    assert nvrtc is cupric.bindings.nvrtc
    assert core is sys.modules["cupric.core"]
    assert pathfinder is sys.modules["cupric.pathfinder"]
    assert cuda_utils.__spec__.name == "cupric.core._utils.cuda_utils"


def test_serves_when_nvidias_are_not_installed():
    assert output_of(started(WHO), _CUPRIC_ACTIVE=None) == "cupric.bindings.driver cupric.core"


def test_serves_beside_what_an_uninstall_left(tmp_path):
    (tmp_path / "cuda/bindings/__pycache__").mkdir(parents=True)
    assert output_of(started(WHO, tmp_path), _CUPRIC_ACTIVE=None) == "cupric.bindings.driver cupric.core"


def test_stands_aside_when_nvidias_are_installed(nvidia):
    assert output_of(started(WHO, nvidia), _CUPRIC_ACTIVE=None) == "cuda.bindings.driver cuda.core"


def test_one_of_nvidias_packages_turns_all_names_off(tmp_path):
    (tmp_path / "cuda/pathfinder").mkdir(parents=True)
    (tmp_path / "cuda/pathfinder/__init__.py").touch()
    assert (
        "No module named 'cuda.core'"
        in run(started("import cuda.core", tmp_path), _CUPRIC_ACTIVE=None).stderr
    )


def test_activate_takes_over_and_leaves_other_packages_alone(nvidia):
    code = f"import cupric; cupric.activate(); import cuda.other; {WHO}"
    assert output_of(started(code, nvidia), _CUPRIC_ACTIVE=None) == "cupric.bindings.driver cupric.core"


@pytest.mark.parametrize("name", ["cuda.bindings.theirs", "cuda.pathfinder.theirs"])
def test_never_mixes_the_two(nvidia, name):
    done = run(started(f"import cupric; cupric.activate(); import {name}", nvidia))
    assert f"No module named '{name}': Cupric does not provide it" in done.stderr


def test_folder_that_an_upgrade_left_is_not_a_module(tmp_path):
    (tmp_path / "gone/__pycache__").mkdir(parents=True)
    code = f"import cuda.core; cuda.core.__path__.append({str(tmp_path)!r}); import cuda.core.gone"
    assert "No module named 'cuda.core.gone': Cupric does not provide it" in run(started(code)).stderr


def test_activate_refuses_once_nvidias_is_imported(nvidia):
    done = run(started("import cuda.core, cupric; cupric.activate()", nvidia), _CUPRIC_ACTIVE=None)
    assert "RuntimeError: NVIDIA's cuda.core is already imported" in done.stderr


def test_hook_imports_next_to_nothing():
    listing = "print(*sorted(sys.modules))"
    before = output_of([sys.executable, "-I", "-S", "-c", f"import site, sys; {listing}"]).split()
    added = set(output_of(started(listing), _CUPRIC_ACTIVE=None).split()) - set(before)
    assert {name for name in added if "locale" not in name and "encodings" not in name} == {"_cupric_hook"}


def test_hook_outlives_an_uninstall(nvidia):
    code = f"sys.path.remove({str(SITE)!r}); {WHO}"
    assert output_of(started(code, nvidia), _CUPRIC_ACTIVE=None) == "cuda.bindings.driver cuda.core"


def test_run_reaches_a_grandchild_in_another_environment(nvidia):
    output_of([sys.executable, "-m", "venv", "--without-pip", nvidia / "env"])
    (nvidia / "sitecustomize.py").write_text("print('theirs ran')")
    # Only the start-up folder of `cupric run` leads this interpreter to Cupric.
    script = 'PYTHONPATH="${PYTHONPATH%%:*}:$1" "$1/env/bin/python" -c "$2"'
    lines = output_of([*CUPRIC, "run", "sh", "-c", script, "sh", nvidia, WHO]).splitlines()
    assert lines == ["theirs ran", "cupric.bindings.driver cupric.core"]


def test_run_reaches_an_isolated_interpreter(nvidia):
    assert output_of([*CUPRIC, "run", *started(WHO, nvidia)]) == "cupric.bindings.driver cupric.core"


def test_imports_need_no_driver():
    code = """
        import cupric
        cupric.activate()
        import cuda.core
        from cuda.bindings.cufile import Descr, StatsLevel3, read  # its dtypes need NumPy
        from cuda.bindings.driver import *
        from cuda.bindings.nvfatbin import *
        from cuda.bindings.nvjitlink import *
        from cuda.bindings.nvrtc import *
        from cuda.bindings.nvvm import *
        from cuda.bindings.runtime import *
        from cuda.bindings.utils import *
        from cuda.pathfinder import *
        maps = open("/proc/self/maps").read()
        unwanted = ("libcuda", "libnv", "libcupric_cpu", "numpy")
        print([name for name in unwanted if name in maps], cuInit.__name__)
    """
    assert output_of(python(code)) == "[] cuInit"


VERSIONS = """
from importlib import metadata
print(*(metadata.version(name) for name in ("cuda-bindings", "Cuda_Core", "cuda.pathfinder", "cuda-python")))
"""


@pytest.fixture
def nvidia_with_metadata(nvidia):
    for name in ("bindings", "core", "pathfinder", "python"):
        folder = nvidia / f"cuda_{name}-0.5.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: cuda-{name}\nVersion: 0.5\n")
    return nvidia


def test_metadata_gives_the_versions_of_whoever_serves(nvidia_with_metadata):
    from cuda import bindings, core, pathfinder

    ours = " ".join(module.__version__ for module in (bindings, core, pathfinder, bindings))
    assert output_of(started(VERSIONS), _CUPRIC_ACTIVE=None) == ours
    assert output_of([*CUPRIC, "run", *python(VERSIONS)], PYTHONPATH=f"{nvidia_with_metadata}:{SITE}") == ours
    assert output_of(started(VERSIONS, nvidia_with_metadata), _CUPRIC_ACTIVE=None) == "0.5 0.5 0.5 0.5"


def test_metadata_invents_no_other_distribution():
    with pytest.raises(metadata.PackageNotFoundError):
        metadata.version("cuda-bindings-extra")


def test_installers_see_only_what_is_on_disk(nvidia_with_metadata, tmp_path_factory):
    empty = tmp_path_factory.mktemp("empty")
    assert not list(metadata.distributions(name="cuda-core", path=[str(empty)]))
    served = metadata.metadata("cuda-core")["Summary"]
    assert served == f"Served by Cupric {cupric.__version__}"
    assert served not in [found.metadata.get("Summary") for found in metadata.distributions()]
    listing = [*CUPRIC, "run", sys.executable, "-m", "pip", "freeze"]
    lines = output_of(listing, PYTHONPATH=f"{nvidia_with_metadata}:{SITE}").replace("_", "-").splitlines()
    assert {"cuda-bindings==0.5", "cuda-core==0.5"} <= set(lines)
