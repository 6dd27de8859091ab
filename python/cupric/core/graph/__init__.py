"""Work that is captured from a stream once, and then launched as a whole."""

from dataclasses import dataclass, fields

from cupric._native import Graph, GraphBuilder, Stream
from cupric.core._values import switch

__all__ = ["Graph", "GraphBuilder", "GraphCompleteOptions", "GraphDebugPrintOptions"]


@dataclass
class GraphCompleteOptions:
    """With `auto_free_on_launch`, each launch first frees what the one before it left allocated."""

    auto_free_on_launch: bool = False
    upload_stream: Stream | None = None
    device_launch: bool = False
    use_node_priority: bool = False

    def _settings(self) -> tuple[int, Stream | None]:
        bits = {"auto_free_on_launch": 0, "device_launch": 2, "use_node_priority": 3}
        return sum(switch(name, getattr(self, name)) << bit for name, bit in bits.items()), self.upload_stream


@dataclass
class GraphDebugPrintOptions:
    """What a DOT file shows beside the nodes and edges. `verbose` shows all."""

    # In the order of the driver's flags.
    verbose: bool = False
    runtime_types: bool = False
    kernel_node_params: bool = False
    memcpy_node_params: bool = False
    memset_node_params: bool = False
    host_node_params: bool = False
    event_node_params: bool = False
    ext_semas_signal_node_params: bool = False
    ext_semas_wait_node_params: bool = False
    kernel_node_attributes: bool = False
    handles: bool = False
    mem_alloc_node_params: bool = False
    mem_free_node_params: bool = False
    batch_mem_op_node_params: bool = False
    extra_topo_info: bool = False
    conditional_node_params: bool = False

    def _settings(self) -> int:
        return sum(
            switch(option.name, getattr(self, option.name)) << bit
            for bit, option in enumerate(fields(GraphDebugPrintOptions))
        )
