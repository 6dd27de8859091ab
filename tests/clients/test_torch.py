import numpy as np
import pytest

from tests.clients.hosting import results_of

# It calls NVIDIA's libcudart, which cannot use the CPU device.
pytestmark = [pytest.mark.client("torch"), pytest.mark.gpu, pytest.mark.uninstrumented]


def test_gds_saves_and_loads_a_tensor(tmp_path):
    count, offset = 3_000_001, 100
    results = results_of("use_torch.py", tmp_path / "tensor", count, offset, uses=[])
    assert results == {"is_equal": True, "engine": {"read": 4 * count, "written": 4 * count}}
    assert np.array_equal(np.fromfile(tmp_path / "tensor", np.int32, offset=offset), 3 * np.arange(count))
