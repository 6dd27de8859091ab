"""Cupric's cuFile bindings beside NVIDIA's."""

from project import OURS, THEIRS, ask


def test_names_arguments_values_and_dtypes():
    ours, theirs = ask(OURS, "inventory_cufile.py"), ask(THEIRS, "inventory_cufile.py")
    del theirs["pyCUresult"]  # an import of NVIDIA's, public by accident
    assert len(theirs) > 70
    assert ours == theirs
