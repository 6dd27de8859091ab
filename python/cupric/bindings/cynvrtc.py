"""What an extension imports after `cimport cuda.bindings.cynvrtc`."""

from cupric import _cython

__pyx_capi__ = _cython.capsules("nvrtc")
