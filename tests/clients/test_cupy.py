from pathlib import Path

from tests.clients.hosting import results_of


def test_finds_its_libraries_and_runs_a_raw_kernel(tmp_path):
    results = results_of("use_cupy.py", uses=["cuda.pathfinder"], CUPY_CACHE_DIR=tmp_path)
    assert results["squares"] == [i * i for i in range(64)]
    assert results["product"] == [[2, 3], [6, 11]]
    for name in ("nvrtc", "cublas"):
        assert Path(results["found"][name]).name.startswith(f"lib{name}.so")
