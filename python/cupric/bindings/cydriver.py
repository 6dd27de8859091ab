"""What an extension imports after `cimport cuda.bindings.cydriver`."""

from cupric import _cython

__pyx_capi__ = _cython.capsules("driver")
