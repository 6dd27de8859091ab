"""libcupric in LD_PRELOAD."""

import pytest

from tests.support import output_of


@pytest.mark.threads
def test_library_loaded_by_a_relative_path(programs):
    output_of([programs / "file_public_api"], cwd=programs, LD_PRELOAD="../lib/libcupric.so.0")
