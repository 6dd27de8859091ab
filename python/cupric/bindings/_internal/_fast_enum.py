"""numba-cuda registers these, so that a kernel can use the enums of the bindings."""

from cupric import _native

_any_enum = _native.build("cupric.bindings.nvrtc", "nvrtcResult")
assert isinstance(_any_enum, type)

FastEnum = _any_enum.__mro__[1]
FastEnumMetaclass = type(_any_enum)
