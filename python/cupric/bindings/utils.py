"""Helpers for handles, PTX versions and NVVM's options."""

from cupric._native import (
    check_nvvm_compiler_options,
    get_cuda_native_handle,
    get_minimal_required_cuda_ver_from_ptx_ver,
    get_ptx_ver,
    warn_if_cuda_major_version_mismatch,
)

__all__ = [
    "check_nvvm_compiler_options",
    "get_cuda_native_handle",
    "get_minimal_required_cuda_ver_from_ptx_ver",
    "get_ptx_ver",
    "warn_if_cuda_major_version_mismatch",
]
