"""Work that is captured from a stream once, and then launched as a whole."""

from dataclasses import dataclass, fields

from cupric import _native as c
from cupric._native import Stream
from cupric.core._classes.graph import Graph, GraphBuilder
from cupric.core._values import flags, options_of

__all__ = ["Graph", "GraphBuilder", "GraphCompleteOptions", "GraphDebugPrintOptions"]


@dataclass
class GraphCompleteOptions:
    """With `auto_free_on_launch`, each launch first frees what the one before it left allocated."""

    auto_free_on_launch: bool = False
    upload_stream: Stream | None = None
    device_launch: bool = False
    use_node_priority: bool = False


def _completion_settings(given: object) -> tuple[int, Stream | None]:
    """The flags, and the stream to upload on."""
    options = options_of(GraphCompleteOptions, given)
    chosen = flags(
        options,
        auto_free_on_launch=c.GRAPH_AUTO_FREE,
        device_launch=c.GRAPH_DEVICE_LAUNCH,
        use_node_priority=c.GRAPH_NODE_PRIORITY,
    )
    return chosen, options.upload_stream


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


def _print_flags(given: object) -> int:
    bits = {option.name: 1 << at for at, option in enumerate(fields(GraphDebugPrintOptions))}
    return flags(options_of(GraphDebugPrintOptions, given), **bits)
