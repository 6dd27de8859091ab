import os
import subprocess
import sys
from pathlib import Path

import cupric
import pytest


def _choose_device():
    """Settles `auto` once, so that no test can fall back from the GPU unnoticed."""
    if os.environ.get("CUPRIC_DEVICE", "auto") == "auto":
        probe = [sys.executable, "-c", "from cupric.core import Device; print(Device().name)"]
        name = subprocess.check_output(probe, env={**os.environ, "CUPRIC_DEVICE": "auto"}, text=True)
        os.environ["CUPRIC_DEVICE"] = "cpu" if "CPU device" in name else "gpu"


cupric.activate()
_choose_device()

# These need calls that the CPU device lacks.
collect_ignore = ["gpu"] if os.environ["CUPRIC_DEVICE"] == "cpu" else []


def pytest_report_header():
    from cuda.bindings import driver
    from cuda.core import Device

    assert driver.__name__ == "cupric.bindings.driver"
    assert Device.__module__ == "cupric.core"
    return f"Cupric {cupric.__version__} on {Device().name}"


@pytest.fixture(scope="session")
def programs(request):
    return Path(request.config.rootpath, request.config.getoption("--build-dir"), "bin")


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
