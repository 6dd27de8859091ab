"""What the pickles in nvidia/ hold. Run with NVIDIA's cuda-core, this writes that release's."""

import pickle
from pathlib import Path

from cuda import core
from cuda.core import graph, typing, utils

FOLDER = Path(__file__).with_name("nvidia")
PTX = b""".version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 out) { .reg .b64 %a; ld.param.u64 %a, [out]; st.u32 [%a], 7; ret; }
"""


def codes():
    return [
        core.ObjectCode.from_ptx(PTX, name="its name", symbol_mapping={"k<7>": b"k"}),
        core.ObjectCode.from_ptx(bytearray(PTX)),
        core.ObjectCode.from_cubin("some.cubin"),
        *(
            getattr(core.ObjectCode, f"from_{kind}")(b"\0\xff")
            for kind in ("fatbin", "ltoir", "object", "library")
        ),
    ]


def options(release):
    incremental = {} if release.startswith("1.2.") else {"incremental": True}
    return [
        core.ProgramOptions("a", "sm_80", define_macro=[("N", "7")], ftz=False, extra_sources=[("b", "c")]),
        core.LinkerOptions("a", "sm_80", 32, kernels_used=["k"], **incremental),
        core.StreamOptions(nonblocking=False, priority=-2),
        core.EventOptions(timing_enabled=True, blocking_sync=False, ipc_enabled=None),
        core.DeviceMemoryResourceOptions(max_size=1 << 25),
        core.PinnedMemoryResourceOptions(max_size=1 << 25, numa_id=3),
        core.ManagedMemoryResourceOptions(1, typing.ManagedMemoryLocationType.HOST_NUMA),
        graph.GraphCompleteOptions(auto_free_on_launch=True),
        graph.GraphDebugPrintOptions(handles=True),
        utils.CopyOptions("any", core.Host(1), core.Host.numa_current(), "prefer_overlap_with_compute"),
    ]


if __name__ == "__main__":
    assert not core.__name__.startswith("cupric")
    for protocol in range(6):
        data = pickle.dumps((codes(), options(core.__version__)), protocol)
        (FOLDER / f"{core.__version__}-{protocol}.pickle").write_bytes(data)
