"""Cupric's cuFile bindings beside NVIDIA's."""

import pytest

from tests.conformance.helpers import OURS, THEIRS, report_of

pytestmark = [pytest.mark.uninstrumented, pytest.mark.downloads]


def test_names_arguments_values_and_dtypes():
    ours, theirs = report_of(OURS, "inventory_cufile"), report_of(THEIRS, "inventory_cufile")
    del theirs["pyCUresult"]  # an import of NVIDIA's, public by accident
    assert len(theirs) > 70
    assert ours == theirs
