"""What a Kernel tells about itself."""

from __future__ import annotations

from cupric import _native as c
from cupric.core._classes import Attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cupric._native import _AnyDevice, _AnyStream
    from cupric._types import CUoccupancyB2DSize
    from cupric.core._results import BlockSize


class KernelAttributes(Attributes):
    """Kernel.attributes gives them for the current device, and indexing those for another."""

    __module__ = "cupric.core._module"
    __slots__ = ("_device", "_kernel")
    _kernel: c.Kernel
    _device: c.Device | None

    def __getitem__(self, key: _AnyDevice, /) -> KernelAttributes:
        return attributes_of(self._kernel, c.Device(key))

    def _read(self, attribute: int) -> int:
        return c.kernel_get(self._kernel, self._device or c.Device(), attribute)

    @property
    def max_threads_per_block(self) -> int:
        return self._read(c.KERNEL_MAX_THREADS_PER_BLOCK)

    @property
    def shared_size_bytes(self) -> int:
        return self._read(c.KERNEL_SHARED_SIZE_BYTES)

    @property
    def const_size_bytes(self) -> int:
        return self._read(c.KERNEL_CONST_SIZE_BYTES)

    @property
    def local_size_bytes(self) -> int:
        return self._read(c.KERNEL_LOCAL_SIZE_BYTES)

    @property
    def num_regs(self) -> int:
        return self._read(c.KERNEL_NUM_REGS)

    @property
    def ptx_version(self) -> int:
        return self._read(c.KERNEL_PTX_VERSION)

    @property
    def binary_version(self) -> int:
        return self._read(c.KERNEL_BINARY_VERSION)

    @property
    def cache_mode_ca(self) -> bool:
        return bool(self._read(c.KERNEL_CACHE_MODE_CA))

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        return self._read(c.KERNEL_MAX_DYNAMIC_SHARED_SIZE_BYTES)

    @property
    def preferred_shared_memory_carveout(self) -> int:
        return self._read(c.KERNEL_PREFERRED_SHARED_MEMORY_CARVEOUT)

    @property
    def cluster_size_must_be_set(self) -> bool:
        return bool(self._read(c.KERNEL_CLUSTER_SIZE_MUST_BE_SET))

    @property
    def required_cluster_width(self) -> int:
        return self._read(c.KERNEL_REQUIRED_CLUSTER_WIDTH)

    @property
    def required_cluster_height(self) -> int:
        return self._read(c.KERNEL_REQUIRED_CLUSTER_HEIGHT)

    @property
    def required_cluster_depth(self) -> int:
        return self._read(c.KERNEL_REQUIRED_CLUSTER_DEPTH)

    @property
    def non_portable_cluster_size_allowed(self) -> bool:
        return bool(self._read(c.KERNEL_NON_PORTABLE_CLUSTER_SIZE_ALLOWED))

    @property
    def cluster_scheduling_policy_preference(self) -> int:
        return self._read(c.KERNEL_CLUSTER_SCHEDULING_POLICY_PREFERENCE)


class KernelOccupancy(Attributes):
    """Kernel.occupancy tells how much of a kernel fits on the current device."""

    __module__ = "cupric.core._module"
    __slots__ = ("_kernel",)
    _kernel: c.Kernel

    def max_active_blocks_per_multiprocessor(self, block_size: int, dynamic_shared_memory_size: int) -> int:
        """How many such blocks one multiprocessor holds at once."""
        return c.occupancy_blocks(self._kernel, block_size, dynamic_shared_memory_size)

    def max_potential_block_size(
        self, dynamic_shared_memory_needed: int | CUoccupancyB2DSize, block_size_limit: int
    ) -> BlockSize:
        """The least grid and the block size that fill the device best."""
        from cupric.bindings.driver import CUoccupancyB2DSize  # type: ignore[attr-defined]
        from cupric.core._results import BlockSize

        needed = dynamic_shared_memory_needed
        if isinstance(needed, CUoccupancyB2DSize):
            return BlockSize(*c.occupancy_best_block(self._kernel, 0, needed, block_size_limit))
        return BlockSize(*c.occupancy_best_block(self._kernel, needed, None, block_size_limit))

    def available_dynamic_shared_memory_per_block(
        self, num_blocks_per_multiprocessor: int, block_size: int
    ) -> int:
        """In bytes."""
        return c.occupancy_shared_bytes(self._kernel, num_blocks_per_multiprocessor, block_size)

    def max_potential_cluster_size(self, config: c.LaunchConfig, *, stream: _AnyStream) -> int:
        """In blocks."""
        return c.occupancy_cluster_size(self._kernel, config, stream)

    def max_active_clusters(self, config: c.LaunchConfig, *, stream: _AnyStream) -> int:
        """How many the device holds at once."""
        return c.occupancy_clusters(self._kernel, config, stream)


def attributes_of(kernel: c.Kernel, device: c.Device | None = None) -> KernelAttributes:
    made = KernelAttributes.__new__(KernelAttributes)
    made._kernel, made._device = kernel, device
    return made


def occupancy_of(kernel: c.Kernel) -> KernelOccupancy:
    made = KernelOccupancy.__new__(KernelOccupancy)
    made._kernel = kernel
    return made
