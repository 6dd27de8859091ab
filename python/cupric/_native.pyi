import ctypes
from collections.abc import Callable, Iterable, Iterator
from types import MappingProxyType
from typing import (
    Any,
    ClassVar,
    Final,
    Generic,
    Literal,
    Protocol,
    SupportsFloat,
    SupportsIndex,
    SupportsInt,
    TypeAlias,
    TypeVar,
    final,
    overload,
    type_check_only,
)

from _typeshed import ReadableBuffer, StrOrBytesPath, StrPath, SupportsWrite, Unused
from cupric.bindings.driver import (
    CUcontext,
    CUevent,
    CUgraphExec,
    CUkernel,
    CUlibrary,
    CUmemoryPool,
    CUmodule,
    CUoccupancyB2DSize,
    CUstream,
)
from cupric.bindings.nvrtc import nvrtcProgram
from cupric.core._compiler_options import LinkerOptions, ProgramOptions
from cupric.core._locations import AccessedBy, Host, PeerAccess
from cupric.core._options import (
    DeviceMemoryResourceOptions,
    EventOptions,
    ManagedMemoryResourceOptions,
    PinnedMemoryResourceOptions,
    StreamOptions,
)
from cupric.core._results import BlockSize, ComputeCapability, Layout, ParamInfo
from cupric.core.graph import GraphCompleteOptions, GraphDebugPrintOptions
from cupric.core.typing import CompilerBackendType, IsStreamType, ManagedMemoryLocationType, PCHStatusType
from cupric.core.utils import CopyOptions
from typing_extensions import Self, disjoint_base

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)
_Read = TypeVar("_Read")
_Written = TypeVar("_Written")

# What the conversions accept. The generated stubs are written in these terms.

@type_check_only
class _Integer(Protocol):
    """An int or a NumPy integer. SupportsIndex would let in every kind of handle."""

    def __index__(self) -> int: ...
    def __invert__(self) -> object: ...

@type_check_only
class _Array(Protocol):
    """NumPy declares its buffers only from Python 3.12."""

    @property
    def __array_interface__(self) -> object: ...

@type_check_only
class _Items(Protocol[_T_co]):
    """A list or a tuple. Unlike Sequence it keeps out str and bytes, whose `in` is narrower."""

    def __iter__(self) -> Iterator[_T_co]: ...
    def __contains__(self, value: object, /) -> bool: ...
    def __getitem__(self, index: int, /) -> _T_co: ...
    def __reversed__(self) -> Iterator[_T_co]: ...

_Number: TypeAlias = SupportsInt | SupportsIndex
_Real: TypeAlias = SupportsFloat | SupportsIndex
_AnyScalar: TypeAlias = Scalar | Device | _Integer | None
_Bytes: TypeAlias = bytes | bytearray
_Memory: TypeAlias = ReadableBuffer | _Array
_RawAddress: TypeAlias = SupportsIndex | AddressedStruct | None
_Address: TypeAlias = SupportsIndex | _Memory | Struct | None
_KernelParams: TypeAlias = _Address | tuple[tuple[object, ...], tuple[type[object] | None, ...]]

# The bases of the bindings' classes. The module does not export them.

@type_check_only
class CType(type): ...

@type_check_only
class EnumType(CType):
    def __iter__(cls: type[_T]) -> Iterator[_T]: ...
    def __len__(cls) -> int: ...
    def __contains__(cls, value: object, /) -> bool: ...

@type_check_only
class Enum(int, metaclass=EnumType):
    __members__: ClassVar[MappingProxyType[str, Self]]
    def __new__(cls, value: int) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> int: ...

@type_check_only
class Word(metaclass=CType):
    def __new__(cls, init_value: SupportsIndex | Device | None = 0, _ptr: _RawAddress = 0) -> Self: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def getPtr(self) -> int: ...

# At run time a row of the tables tells these two apart, not a class.
@type_check_only
class Handle(Word): ...

@type_check_only
class Scalar(Word): ...

@type_check_only
class Struct(metaclass=CType):
    def getPtr(self) -> int: ...

@type_check_only
class AddressedStruct(Struct):
    @property
    def ptr(self) -> int: ...
    def __int__(self) -> int: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __setitem__(self, key: Any, value: object, /) -> None: ...
    @classmethod
    def from_buffer(cls, buffer: _Memory) -> Self: ...
    @classmethod
    def from_data(cls, data: _Array | Self) -> Self: ...
    @classmethod
    def from_ptr(cls, ptr: _RawAddress, readonly: bool = False, owner: object = None) -> Self: ...

@type_check_only
class StructArray(AddressedStruct):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Self]: ...
    @overload
    def __getitem__(self, key: SupportsIndex | slice, /) -> Self: ...
    @overload
    def __getitem__(self, key: str | list[int] | _Array, /) -> Any: ...
    @classmethod
    def from_ptr(  # type: ignore[override]
        cls, ptr: _RawAddress, size: int = 1, readonly: bool = False, owner: object = None
    ) -> Self: ...

@type_check_only
class Member(Generic[_Read, _Written]):
    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self, instance: Struct, owner: type | None = None, /) -> _Read: ...
    def __set__(self, instance: Struct, value: _Written, /) -> None: ...

# cupric.bindings

class FunctionNotFoundError(RuntimeError): ...
class NotSupportedError(RuntimeError): ...

def raise_last_error(status: int, /) -> None: ...
def forget_handle(handle: int, /) -> None: ...
def cufile_addresses() -> dict[str, int]: ...
def op_status_error(status: int) -> str: ...
def prefers_vendor_cufile(on_cpu_device: bool, /) -> bool: ...
def list_names(module: str, /) -> list[str]: ...
def build(module: str, name: str, /) -> object: ...
def sizeof(cls: CType, /) -> int: ...
def get_cuda_native_handle(obj: Handle) -> int: ...
def get_ptx_ver(ptx: str | bytes) -> str: ...
def get_minimal_required_cuda_ver_from_ptx_ver(ptx_version: str) -> int: ...
def check_nvvm_compiler_options(options: _Items[str] | None) -> bool: ...
def warn_if_cuda_major_version_mismatch() -> None: ...

# cupric.pathfinder

class DynamicLibNotFoundError(RuntimeError): ...
class DynamicLibUnknownError(DynamicLibNotFoundError): ...
class DynamicLibNotAvailableError(DynamicLibNotFoundError): ...

def pathfinder_search(kind: str, name: str, sites: tuple[bytes, ...], /) -> tuple[str, str, int, bool]: ...
def pathfinder_catalogue(kind: str, /) -> list[tuple[str, str, bool]]: ...

# cupric.core

class CUDAError(Exception): ...
class NVRTCError(CUDAError): ...

_Fields: TypeAlias = dict[str, Any]
_AnyStream: TypeAlias = Stream | GraphBuilder
_AnyDevice: TypeAlias = Device | SupportsIndex

@final
class Device:
    def __new__(cls, device_id: _AnyDevice | None = None) -> Self: ...
    @classmethod
    def get_all_devices(cls) -> tuple[Device, ...]: ...
    def set_current(self, ctx: Context | None = None) -> Context | None: ...
    def sync(self) -> None: ...
    def can_access_peer(self, peer: _AnyDevice) -> bool: ...
    def create_stream(
        self, obj: IsStreamType | None = None, options: StreamOptions | _Fields | None = None
    ) -> Stream: ...
    def create_event(self, options: EventOptions | _Fields | None = None) -> Event: ...
    def create_graph_builder(self) -> GraphBuilder: ...
    def allocate(self, size: SupportsIndex, *, stream: _AnyStream) -> Buffer: ...
    def __int__(self) -> int: ...
    memory_resource: MemoryResource
    @property
    def device_id(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def uuid(self) -> str: ...
    @property
    def pci_bus_id(self) -> str: ...
    @property
    def arch(self) -> str: ...
    @property
    def compute_capability(self) -> ComputeCapability: ...
    @property
    def properties(self) -> DeviceProperties: ...
    @property
    def context(self) -> Context: ...
    @property
    def default_stream(self) -> Stream: ...

@final
class DeviceProperties:
    async_engine_count: Final[int]
    atomic_reduction_supported: Final[bool]
    can_flush_remote_writes: Final[bool]
    can_map_host_memory: Final[bool]
    can_tex2d_gather: Final[bool]
    can_use_64_bit_stream_mem_ops: Final[bool]
    can_use_64_bit_stream_mem_ops_v1: Final[bool]
    can_use_host_pointer_for_registered_mem: Final[bool]
    can_use_stream_mem_ops_v1: Final[bool]
    can_use_stream_wait_value_nor: Final[bool]
    can_use_stream_wait_value_nor_v1: Final[bool]
    clock_rate: Final[int]
    cluster_launch: Final[bool]
    compute_capability_major: Final[int]
    compute_capability_minor: Final[int]
    compute_mode: Final[int]
    compute_preemption_supported: Final[bool]
    concurrent_kernels: Final[bool]
    concurrent_managed_access: Final[bool]
    cooperative_launch: Final[bool]
    cooperative_multi_device_launch: Final[bool]
    d3d12_cig_streams_supported: Final[bool]
    d3d12_cig_supported: Final[bool]
    deferred_mapping_cuda_array_supported: Final[bool]
    direct_managed_mem_access_from_host: Final[bool]
    dma_buf_mmap_supported: Final[bool]
    dma_buf_supported: Final[bool]
    ecc_enabled: Final[bool]
    generic_compression_supported: Final[bool]
    global_l1_cache_supported: Final[bool]
    global_memory_bus_width: Final[int]
    gpu_direct_rdma_flush_writes_options: Final[int]
    gpu_direct_rdma_supported: Final[bool]
    gpu_direct_rdma_with_cuda_vmm_supported: Final[bool]
    gpu_direct_rdma_writes_ordering: Final[int]
    gpu_overlap: Final[bool]
    gpu_pci_device_id: Final[int]
    gpu_pci_subsystem_id: Final[int]
    handle_type_fabric_supported: Final[bool]
    handle_type_posix_file_descriptor_supported: Final[bool]
    handle_type_win32_handle_supported: Final[bool]
    handle_type_win32_kmt_handle_supported: Final[bool]
    host_alloc_dma_buf_supported: Final[bool]
    host_memory_pools_supported: Final[bool]
    host_native_atomic_supported: Final[bool]
    host_numa_id: Final[int]
    host_numa_memory_pools_supported: Final[bool]
    host_numa_multinode_ipc_supported: Final[bool]
    host_numa_virtual_memory_management_supported: Final[bool]
    host_register_supported: Final[bool]
    host_virtual_memory_management_supported: Final[bool]
    integrated: Final[bool]
    ipc_event_supported: Final[bool]
    kernel_exec_timeout: Final[bool]
    l2_cache_size: Final[int]
    local_l1_cache_supported: Final[bool]
    logical_endpoint_counted_ops_supported: Final[bool]
    logical_endpoint_multicast_supported: Final[bool]
    logical_endpoint_unicast_access_on_owner_device_supported: Final[bool]
    logical_endpoint_unicast_supported: Final[bool]
    managed_memory: Final[bool]
    max_access_policy_window_size: Final[int]
    max_block_dim_x: Final[int]
    max_block_dim_y: Final[int]
    max_block_dim_z: Final[int]
    max_blocks_per_multiprocessor: Final[int]
    max_grid_dim_x: Final[int]
    max_grid_dim_y: Final[int]
    max_grid_dim_z: Final[int]
    max_persisting_l2_cache_size: Final[int]
    max_pitch: Final[int]
    max_registers_per_block: Final[int]
    max_registers_per_multiprocessor: Final[int]
    max_shared_memory_per_block: Final[int]
    max_shared_memory_per_block_optin: Final[int]
    max_shared_memory_per_multiprocessor: Final[int]
    max_threads_per_block: Final[int]
    max_threads_per_multiprocessor: Final[int]
    maximum_surface1d_layered_layers: Final[int]
    maximum_surface1d_layered_width: Final[int]
    maximum_surface1d_width: Final[int]
    maximum_surface2d_height: Final[int]
    maximum_surface2d_layered_height: Final[int]
    maximum_surface2d_layered_layers: Final[int]
    maximum_surface2d_layered_width: Final[int]
    maximum_surface2d_width: Final[int]
    maximum_surface3d_depth: Final[int]
    maximum_surface3d_height: Final[int]
    maximum_surface3d_width: Final[int]
    maximum_surfacecubemap_layered_layers: Final[int]
    maximum_surfacecubemap_layered_width: Final[int]
    maximum_surfacecubemap_width: Final[int]
    maximum_texture1d_layered_layers: Final[int]
    maximum_texture1d_layered_width: Final[int]
    maximum_texture1d_linear_width: Final[int]
    maximum_texture1d_mipmapped_width: Final[int]
    maximum_texture1d_width: Final[int]
    maximum_texture2d_array_height: Final[int]
    maximum_texture2d_array_numslices: Final[int]
    maximum_texture2d_array_width: Final[int]
    maximum_texture2d_gather_height: Final[int]
    maximum_texture2d_gather_width: Final[int]
    maximum_texture2d_height: Final[int]
    maximum_texture2d_layered_height: Final[int]
    maximum_texture2d_layered_layers: Final[int]
    maximum_texture2d_layered_width: Final[int]
    maximum_texture2d_linear_height: Final[int]
    maximum_texture2d_linear_pitch: Final[int]
    maximum_texture2d_linear_width: Final[int]
    maximum_texture2d_mipmapped_height: Final[int]
    maximum_texture2d_mipmapped_width: Final[int]
    maximum_texture2d_width: Final[int]
    maximum_texture3d_depth: Final[int]
    maximum_texture3d_depth_alternate: Final[int]
    maximum_texture3d_height: Final[int]
    maximum_texture3d_height_alternate: Final[int]
    maximum_texture3d_width: Final[int]
    maximum_texture3d_width_alternate: Final[int]
    maximum_texturecubemap_layered_layers: Final[int]
    maximum_texturecubemap_layered_width: Final[int]
    maximum_texturecubemap_width: Final[int]
    mem_decompress_algorithm_mask: Final[int]
    mem_decompress_maximum_length: Final[int]
    mem_sync_domain_count: Final[int]
    memory_clock_rate: Final[int]
    memory_pools_supported: Final[bool]
    mempool_supported_handle_types: Final[int]
    mps_enabled: Final[bool]
    multi_gpu_board: Final[bool]
    multi_gpu_board_group_id: Final[int]
    multicast_supported: Final[bool]
    multiprocessor_count: Final[int]
    numa_config: Final[int]
    numa_id: Final[int]
    only_partial_host_native_atomic_supported: Final[bool]
    pageable_memory_access: Final[bool]
    pageable_memory_access_uses_host_page_tables: Final[bool]
    pci_bus_id: Final[int]
    pci_device_id: Final[int]
    pci_domain_id: Final[int]
    read_only_host_register_supported: Final[bool]
    registers_per_block: Final[int]
    reserved_shared_memory_per_block: Final[int]
    shared_memory_per_block: Final[int]
    single_to_double_precision_perf_ratio: Final[int]
    sparse_cuda_array_supported: Final[bool]
    stream_priorities_supported: Final[bool]
    surface_alignment: Final[int]
    tcc_driver: Final[bool]
    tensor_map_access_supported: Final[bool]
    texture_alignment: Final[int]
    texture_pitch_alignment: Final[int]
    timeline_semaphore_interop_supported: Final[bool]
    total_constant_memory: Final[int]
    unified_addressing: Final[bool]
    unified_function_pointers: Final[bool]
    virtual_address_management_supported: Final[bool]
    virtual_memory_management_supported: Final[bool]
    vulkan_cig_supported: Final[bool]
    warp_size: Final[int]

@final
class Context:
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def handle(self) -> CUcontext | None: ...
    @property
    def is_green(self) -> bool: ...

@final
class Stream:
    @classmethod
    def from_handle(cls, handle: SupportsIndex) -> Stream: ...
    def sync(self) -> None: ...
    def record(self, event: Event | None = None, options: EventOptions | _Fields | None = None) -> Event: ...
    def wait(self, event_or_stream: Event | IsStreamType) -> None: ...
    def create_graph_builder(self) -> GraphBuilder: ...
    def __cuda_stream__(self) -> tuple[int, int]: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def handle(self) -> CUstream: ...
    @property
    def device(self) -> Device: ...
    @property
    def context(self) -> Context: ...
    @property
    def priority(self) -> int: ...
    @property
    def is_nonblocking(self) -> bool: ...

LEGACY_DEFAULT_STREAM: Stream
PER_THREAD_DEFAULT_STREAM: Stream

@final
class Event:
    def sync(self) -> None: ...
    def __sub__(self, value: Event, /) -> float: ...
    def __rsub__(self, value: Event, /) -> float: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def handle(self) -> CUevent: ...
    @property
    def device(self) -> Device: ...
    @property
    def context(self) -> Context: ...
    @property
    def is_done(self) -> bool: ...
    @property
    def is_timing_enabled(self) -> bool: ...
    @property
    def is_blocking_sync(self) -> bool: ...
    @property
    def is_ipc_enabled(self) -> bool: ...

@disjoint_base
class Buffer:
    @classmethod
    def from_handle(
        cls,
        ptr: SupportsIndex | None,
        size: SupportsIndex,
        mr: MemoryResource | None = None,
        owner: object = None,
        *,
        stream: _AnyStream | None = None,
    ) -> Self: ...
    def close(self, stream: _AnyStream | None = None) -> None: ...
    def set_deallocation_stream(self, stream: _AnyStream) -> None: ...
    def fill(self, value: int | _Memory, *, stream: _AnyStream) -> None: ...
    def copy_from(self, src: Buffer, *, stream: _AnyStream, options: CopyOptions | None = None) -> None: ...
    def copy_to(
        self, dst: Buffer | None = None, *, stream: _AnyStream, options: CopyOptions | None = None
    ) -> Buffer: ...
    def __dlpack__(
        self,
        *,
        stream: SupportsIndex | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: Unused) -> Literal[False]: ...
    def __del__(self) -> None: ...
    @property
    def handle(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def memory_resource(self) -> MemoryResource | None: ...
    @property
    def owner(self) -> object: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def is_host_accessible(self) -> bool: ...
    @property
    def is_device_accessible(self) -> bool: ...
    @property
    def is_managed(self) -> bool: ...
    @property
    def device_id(self) -> int: ...

class ManagedBuffer(Buffer):
    def prefetch(self, location: Device | Host, *, stream: _AnyStream) -> None: ...
    def discard(self, *, stream: _AnyStream) -> None: ...
    def discard_prefetch(self, location: Device | Host, *, stream: _AnyStream) -> None: ...
    def _members(self) -> list[Device | Host]: ...
    def _set_member(self, location: Device | Host, holds: bool) -> None: ...
    read_mostly: bool
    preferred_location: Device | Host | None
    @property
    def accessed_by(self) -> AccessedBy: ...
    @accessed_by.setter
    def accessed_by(self, value: Iterable[Device | Host]) -> None: ...

@disjoint_base
class MemoryResource:
    def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...
    def allocate(self, size: int, *, stream: _AnyStream) -> Buffer: ...
    def deallocate(self, ptr: int, size: int, *, stream: Stream) -> None: ...
    @property
    def is_host_accessible(self) -> bool: ...
    @property
    def is_device_accessible(self) -> bool: ...
    @property
    def is_managed(self) -> bool: ...
    @property
    def device_id(self) -> int: ...

class MemoryPool(MemoryResource):
    def deallocate(self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream) -> None: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def handle(self) -> CUmemoryPool: ...
    @property
    def attributes(self) -> MemoryPoolAttributes: ...
    @property
    def is_handle_owned(self) -> bool: ...
    @property
    def is_ipc_enabled(self) -> bool: ...

class DeviceMemoryResource(MemoryPool):
    def __init__(
        self, device_id: _AnyDevice, options: DeviceMemoryResourceOptions | _Fields | None = None
    ) -> None: ...
    def _share(self, peer: _AnyDevice, holds: bool | None = None) -> bool: ...
    @property
    def peer_accessible_by(self) -> PeerAccess: ...
    @peer_accessible_by.setter
    def peer_accessible_by(self, value: Iterable[_AnyDevice]) -> None: ...

class PinnedMemoryResource(MemoryPool):
    def __init__(self, options: PinnedMemoryResourceOptions | _Fields | None = None) -> None: ...
    @property
    def numa_id(self) -> int: ...

class ManagedMemoryResource(MemoryPool):
    def __init__(self, options: ManagedMemoryResourceOptions | _Fields | None = None) -> None: ...
    def allocate(self, size: int, *, stream: _AnyStream) -> ManagedBuffer: ...
    @property
    def preferred_location(self) -> tuple[ManagedMemoryLocationType, int | None] | None: ...

class LegacyPinnedMemoryResource(MemoryResource):
    def __new__(cls) -> Self: ...
    def allocate(self, size: int, *, stream: _AnyStream | None = None) -> Buffer: ...
    def deallocate(
        self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream | None = None
    ) -> None: ...

@final
class GraphMemoryResource(MemoryResource):
    def __new__(cls, device_id: _AnyDevice) -> Self: ...
    def deallocate(self, ptr: SupportsIndex | None, size: int, *, stream: _AnyStream) -> None: ...
    def trim(self) -> None: ...
    def close(self) -> None: ...
    @property
    def attributes(self) -> GraphMemoryResourceAttributes: ...

@final
class MemoryPoolAttributes:
    @property
    def reuse_follow_event_dependencies(self) -> bool: ...
    @property
    def reuse_allow_opportunistic(self) -> bool: ...
    @property
    def reuse_allow_internal_dependencies(self) -> bool: ...
    @property
    def release_threshold(self) -> int: ...
    @property
    def reserved_mem_current(self) -> int: ...
    @property
    def used_mem_current(self) -> int: ...
    @property
    def reserved_mem_high(self) -> int: ...
    @reserved_mem_high.setter
    def reserved_mem_high(self, value: Literal[0]) -> None: ...
    @property
    def used_mem_high(self) -> int: ...
    @used_mem_high.setter
    def used_mem_high(self, value: Literal[0]) -> None: ...

@final
class GraphMemoryResourceAttributes:
    @property
    def reserved_mem_current(self) -> int: ...
    @property
    def used_mem_current(self) -> int: ...
    @property
    def reserved_mem_high(self) -> int: ...
    @reserved_mem_high.setter
    def reserved_mem_high(self, value: Literal[0]) -> None: ...
    @property
    def used_mem_high(self) -> int: ...
    @used_mem_high.setter
    def used_mem_high(self, value: Literal[0]) -> None: ...

@final
class Program:
    def __new__(
        cls, code: str | _Bytes, code_type: str, options: ProgramOptions | _Fields | None = None
    ) -> Self: ...
    def compile(
        self,
        target_type: str,
        name_expressions: Iterable[str | bytes] | None = (),
        logs: SupportsWrite[str] | None = None,
        *,
        cache: None = None,
    ) -> ObjectCode: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def backend(self) -> CompilerBackendType: ...
    @property
    def handle(self) -> nvrtcProgram | int: ...
    @property
    def pch_status(self) -> PCHStatusType | None: ...

@final
class Linker:
    def __new__(cls, *object_codes: ObjectCode, options: LinkerOptions | _Fields | None = None) -> Self: ...
    @classmethod
    def which_backend(cls) -> CompilerBackendType: ...
    def link(self, target_type: str) -> ObjectCode: ...
    def get_info_log(self) -> str: ...
    def get_error_log(self) -> str: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def handle(self) -> int: ...

_CodeSource: TypeAlias = ReadableBuffer | StrPath
_Symbols: TypeAlias = dict[Any, Any]

@final
class ObjectCode:
    @classmethod
    def from_cubin(
        cls, module: _CodeSource, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode: ...
    @classmethod
    def from_ptx(
        cls, module: _CodeSource, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode: ...
    @classmethod
    def from_fatbin(
        cls, module: _CodeSource, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode: ...
    @classmethod
    def from_ltoir(
        cls, module: _CodeSource, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode: ...
    @classmethod
    def from_object(
        cls, module: _CodeSource, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode: ...
    @classmethod
    def from_library(
        cls, module: _CodeSource, *, name: str = "", symbol_mapping: _Symbols | None = None
    ) -> ObjectCode: ...
    @classmethod
    def _restore(cls, *state: object) -> ObjectCode: ...
    @classmethod
    def _reduce_helper(cls, *state: object) -> ObjectCode: ...
    def get_kernel(self, name: str | bytes) -> Kernel: ...
    def get_module(self) -> CUmodule: ...
    @property
    def code(self) -> bytes | Any: ...  # a str for code from a file
    @property
    def code_type(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def symbol_mapping(self) -> dict[str | bytes, bytes]: ...
    @property
    def handle(self) -> CUlibrary: ...

@final
class Kernel:
    @classmethod
    def from_handle(cls, handle: SupportsIndex, mod: ObjectCode | None = None) -> Kernel: ...
    @property
    def handle(self) -> CUkernel: ...
    @property
    def num_arguments(self) -> int: ...
    @property
    def arguments_info(self) -> list[ParamInfo]: ...
    @property
    def attributes(self) -> KernelAttributes: ...
    @property
    def occupancy(self) -> KernelOccupancy: ...

@final
class KernelAttributes:
    def __getitem__(self, key: _AnyDevice, /) -> KernelAttributes: ...
    binary_version: Final[int]
    cache_mode_ca: Final[bool]
    cluster_scheduling_policy_preference: Final[int]
    cluster_size_must_be_set: Final[bool]
    const_size_bytes: Final[int]
    local_size_bytes: Final[int]
    max_dynamic_shared_size_bytes: Final[int]
    max_threads_per_block: Final[int]
    non_portable_cluster_size_allowed: Final[bool]
    num_regs: Final[int]
    preferred_shared_memory_carveout: Final[int]
    ptx_version: Final[int]
    required_cluster_depth: Final[int]
    required_cluster_height: Final[int]
    required_cluster_width: Final[int]
    shared_size_bytes: Final[int]

@final
class KernelOccupancy:
    def max_active_blocks_per_multiprocessor(
        self, block_size: int, dynamic_shared_memory_size: int
    ) -> int: ...
    def max_potential_block_size(
        self, dynamic_shared_memory_needed: int | CUoccupancyB2DSize, block_size_limit: int
    ) -> BlockSize: ...
    def available_dynamic_shared_memory_per_block(
        self, num_blocks_per_multiprocessor: int, block_size: int
    ) -> int: ...
    def max_potential_cluster_size(self, config: LaunchConfig, *, stream: _AnyStream) -> int: ...
    def max_active_clusters(self, config: LaunchConfig, *, stream: _AnyStream) -> int: ...

_Extents: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...]

@final
class LaunchConfig:
    def __new__(
        cls,
        grid: _Extents | None = None,
        cluster: _Extents | None = None,
        block: _Extents | None = None,
        shmem_size: SupportsIndex | float | None = None,
        is_cooperative: bool = False,
        programmatic_stream_serialization: bool = False,
    ) -> Self: ...
    is_cooperative: bool
    programmatic_stream_serialization: bool
    @property
    def grid(self) -> tuple[int, int, int]: ...
    @grid.setter
    def grid(self, value: _Extents) -> None: ...
    @property
    def cluster(self) -> tuple[int, int, int] | None: ...
    @cluster.setter
    def cluster(self, value: _Extents | None) -> None: ...
    @property
    def block(self) -> tuple[int, int, int]: ...
    @block.setter
    def block(self, value: _Extents) -> None: ...
    @property
    def shmem_size(self) -> int: ...
    @shmem_size.setter
    def shmem_size(self, value: SupportsIndex | float | None) -> None: ...

_CtypesValue: TypeAlias = ctypes._SimpleCData[Any] | ctypes._Pointer[Any] | ctypes.Structure | ctypes.Union
_KernelArgument: TypeAlias = Buffer | complex | Word | Struct | _Array | _CtypesValue

def launch(
    stream: IsStreamType, config: LaunchConfig, kernel: Kernel, *kernel_args: _KernelArgument
) -> None: ...

@final
class GraphBuilder:
    def begin_building(
        self, mode: Literal["relaxed", "thread_local", "global"] | None = "relaxed"
    ) -> Self: ...
    def end_building(self) -> Self: ...
    def complete(self, options: GraphCompleteOptions | _Fields | None = None) -> Graph: ...
    def debug_dot_print(
        self, path: StrOrBytesPath, options: GraphDebugPrintOptions | _Fields | None = None
    ) -> None: ...
    def split(self, count: int) -> tuple[GraphBuilder, ...]: ...
    @classmethod
    def join(cls, *graph_builders: GraphBuilder) -> GraphBuilder: ...
    def embed(self, child: GraphBuilder) -> None: ...
    def callback(self, fn: Callable[..., object], *, user_data: int | _Memory | None = None) -> None: ...
    def __cuda_stream__(self) -> tuple[int, int]: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def stream(self) -> Stream: ...
    @property
    def is_building(self) -> bool: ...
    @property
    def is_join_required(self) -> bool: ...

@final
class Graph:
    def launch(self, stream: Stream) -> None: ...
    def upload(self, stream: Stream) -> None: ...
    def update(self, source: GraphBuilder) -> None: ...
    def close(self) -> None: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def handle(self) -> CUgraphExec: ...

@final
class StridedMemoryView:
    def __new__(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
    @classmethod
    def from_dlpack(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
    @classmethod
    def from_cuda_array_interface(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
    @classmethod
    def from_any_interface(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
    @classmethod
    def from_array_interface(cls, obj: object) -> Self: ...
    @classmethod
    def from_buffer(
        cls,
        buffer: Buffer,
        shape: Iterable[int],
        strides: Iterable[int] | None = None,
        *,
        itemsize: int | None = None,
        dtype: object = None,
        is_readonly: bool = False,
    ) -> Self: ...
    def view(self, layout: Layout | None = None, dtype: object = None) -> Self: ...
    def __dlpack__(
        self,
        *,
        stream: SupportsIndex | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def ptr(self) -> int: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...] | None: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> Any: ...
    @property
    def device_id(self) -> int: ...
    @property
    def is_device_accessible(self) -> bool: ...
    @property
    def readonly(self) -> bool: ...
    @property
    def exporting_obj(self) -> object: ...
    @property
    def _layout(self) -> Layout: ...

# cupric.io

_Ranges: TypeAlias = Iterable[tuple[SupportsIndex, SupportsIndex]]

@overload
def read(
    path: StrOrBytesPath,
    into: None = None,
    *,
    offset: SupportsIndex | None = None,
    ranges: _Ranges | None = None,
    stream: IsStreamType | None = None,
) -> Buffer: ...
@overload
def read(
    path: StrOrBytesPath,
    into: _T,
    *,
    offset: SupportsIndex | None = None,
    ranges: _Ranges | None = None,
    stream: IsStreamType | None = None,
) -> _T: ...
def write(
    path: StrOrBytesPath,
    source: object,
    *,
    offset: SupportsIndex | None = None,
    ranges: _Ranges | None = None,
    stream: IsStreamType | None = None,
    flush: bool = False,
) -> int: ...
