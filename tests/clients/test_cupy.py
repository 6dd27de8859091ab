from pathlib import Path

import pytest

from tests.clients.hosting import results_of

# It calls NVIDIA's libcudart, which cannot use the CPU device.
pytestmark = [pytest.mark.client("cupy"), pytest.mark.gpu, pytest.mark.uninstrumented]


def test_finds_its_libraries_and_runs_a_raw_kernel(tmp_path):
    results = results_of("use_cupy.py", uses=["cuda.pathfinder"], CUPY_CACHE_DIR=tmp_path)
    assert results["squares"] == [i * i for i in range(64)]
    assert results["product"] == [[2, 3], [6, 11]]
    for name in ("nvrtc", "cublas"):
        assert Path(results["found"][name]).name.startswith(f"lib{name}.so")
