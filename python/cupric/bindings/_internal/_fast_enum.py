"""numba-cuda registers these, so that a kernel can use the enums of the bindings."""

from cupric.bindings.nvrtc import nvrtcResult as _any_enum

FastEnum: type = _any_enum.__mro__[1]
FastEnumMetaclass: type = type(_any_enum)
