"""What the extension returns, beside its own classes."""

import math
from typing import NamedTuple


class ComputeCapability(NamedTuple):
    major: int
    minor: int


class ParamInfo(NamedTuple):
    offset: int
    size: int


class BlockSize(NamedTuple):
    min_grid_size: int
    max_block_size: int


class Layout(NamedTuple):
    """Of a StridedMemoryView. Strides of None mean C's order."""

    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    strides_in_bytes: tuple[int, ...] | None
    itemsize: int
    is_contiguous_c: bool
    is_contiguous_f: bool

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def volume(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous_any(self) -> bool:
        """Whether some order of the axes makes it contiguous."""
        if self.strides is None or not self.volume:
            return True
        axes = sorted(
            (stride, extent) for stride, extent in zip(self.strides, self.shape, strict=True) if extent > 1
        )
        return all(
            stride == math.prod(extent for _, extent in axes[:at]) for at, (stride, _) in enumerate(axes)
        )
