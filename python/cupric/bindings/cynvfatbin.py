"""What an extension imports after `cimport cuda.bindings.cynvfatbin`."""

from cupric import _cython

__pyx_capi__ = _cython.capsules("nvfatbin")
