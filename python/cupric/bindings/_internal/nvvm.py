"""numba-cuda asks here whether the library has loaded."""

from cupric import _cython


def _inspect_function_pointers() -> dict[str, int]:
    """Addresses under keys such as `__nvvmCreateProgram`; 0 for a function that the library lacks."""
    return {f"__{name}": address for name, address in _cython.addresses("nvvm").items()}


def _inspect_function_pointer(name: str) -> int:
    return _inspect_function_pointers()[name]
