"""Which function serves each cuFile call."""

from cupric import _native


def _inspect_function_pointers() -> dict[str, int]:
    """Addresses under keys such as `__cuFileRead`; 0 for a function that the library lacks."""
    return _native.cufile_addresses()


def _inspect_function_pointer(name: str) -> int:
    return _inspect_function_pointers()[name]
