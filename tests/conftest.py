"""What every test starts from. pyproject.toml describes the markers."""

import os
import subprocess
import sys

import cupric
import pytest

from tests.support.c_programs import CFile, built_programs
from tests.support.selection import deselect, deselect_for_this_machine, has_marker


def _choose_device():
    """Settles `auto` once, so that no test can fall back from the GPU unnoticed."""
    if os.environ.get("CUPRIC_DEVICE", "auto") == "auto":
        probe = [sys.executable, "-c", "from cupric.core import Device; print(Device().name)"]
        name = subprocess.check_output(probe, env={**os.environ, "CUPRIC_DEVICE": "auto"}, text=True)
        os.environ["CUPRIC_DEVICE"] = "cpu" if "CPU device" in name else "gpu"


cupric.activate()
_choose_device()


def pytest_addoption(parser):
    parser.addoption("--build-dir", default="build/venv", help="where the C tests and examples were built")
    parser.addoption("--offline", action="store_true", help="leave out the tests marked `downloads`")
    parser.addoption("--with-dist", action="store_true", help="include the tests marked `dist`")


def pytest_report_header():
    from cuda.bindings import driver
    from cuda.core import Device

    assert driver.__name__ == "cupric.bindings.driver"
    assert Device.__module__ == "cupric.core"
    return f"Cupric {cupric.__version__} on {Device().name}"


def pytest_collect_file(file_path, parent):
    return CFile.from_parent(parent, path=file_path) if file_path.match("test_*.c") else None


def pytest_collection_modifyitems(config, items):
    deselect_for_this_machine(config, items, has_gpu=os.environ["CUPRIC_DEVICE"] == "gpu")
    if config.getoption("--offline"):
        deselect(config, items, lambda item: has_marker(item, "downloads"))
    if not config.getoption("--with-dist"):
        deselect(config, items, lambda item: has_marker(item, "dist"))


@pytest.fixture(scope="session")
def programs(request):
    """The folder of the C tests, examples and benchmarks."""
    return built_programs(request.config)


@pytest.fixture(autouse=True)
def no_runtime_error_left():
    """PyTorch shares NVIDIA's runtime with us, and would take another test's last error for its own."""
    yield
    if os.environ["CUPRIC_DEVICE"] == "gpu" and (runtime := sys.modules.get("cupric.bindings.runtime")):
        runtime.cudaGetLastError()


@pytest.fixture
def device():
    from cuda.core import Device

    first = Device(0)
    first.set_current()
    return first


@pytest.fixture
def stream(device):
    made = device.create_stream()
    yield made
    made.close()
