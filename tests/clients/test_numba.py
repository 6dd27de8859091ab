import pytest

from tests.clients.hosting import results_of

pytestmark = [pytest.mark.client("numba_cuda"), pytest.mark.compiles, pytest.mark.uninstrumented]


def test_kernel_with_a_linked_function_and_a_reduction():
    private = [f"cuda.bindings._internal.{name}" for name in ("_fast_enum", "nvjitlink")]
    results = results_of(
        "use_numba.py", uses=["cuda.core", "cuda.pathfinder", "cuda.bindings.nvvm", *private]
    )
    expected = [3 * i + 1 for i in range(1000)]
    assert results == {"values": expected, "total": sum(expected)}
