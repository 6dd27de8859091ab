"""What only a GPU can run."""

import re
from pathlib import Path

import numpy as np
import pytest
from cuda.core import LaunchConfig, ManagedMemoryResource, launch
from cuda.core.utils import discard_batch, discard_prefetch_batch
from cuda.pathfinder import find_nvidia_header_directory

from tests.core.helpers import ONE, adder, compiled, fetch, kernel_of, zeros

pytestmark = pytest.mark.gpu


def test_bus_id(device):
    domain, bus, slot = re.fullmatch(r"(\w+):(\w+):(\w+)\.\w", device.pci_bus_id).groups()
    facts = device.properties
    assert (int(domain, 16), int(bus, 16), int(slot, 16)) == (
        facts.pci_domain_id,
        facts.pci_bus_id,
        facts.pci_device_id,
    )


def test_grid_counts_clusters(device, stream):
    body = 'int r; asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(r)); out[blockIdx.x] = 10 * gridDim.x + r;'
    out = zeros(device, stream, 6)
    launch(stream, LaunchConfig(grid=3, cluster=2, block=1), kernel_of("int *out", body), out)
    assert fetch(out, stream) == [60, 61] * 3


def test_cooperative_blocks_wait_for_each_other(device, stream):
    source = """#include <cooperative_groups.h>
        extern "C" __global__ void k(int *out) {
            atomicAdd(out + 8, 1);
            cooperative_groups::this_grid().sync();
            out[blockIdx.x] = *(volatile int *)(out + 8);
        }"""
    folders = [str(Path(find_nvidia_header_directory(name))) for name in ("cudart", "cccl")]
    out = zeros(device, stream, 9)
    launch(
        stream,
        LaunchConfig(grid=8, block=1, is_cooperative=True),
        compiled(source, include_path=folders).get_kernel("k"),
        out,
    )
    assert fetch(out, stream) == [8] * 9


def test_overlapping_launch(device, stream):
    out, kernel = (
        zeros(device, stream),
        kernel_of("int *out", 'asm volatile("griddepcontrol.wait;" ::: "memory"); *out *= 3;'),
    )
    launch(stream, ONE, adder(), out, 2)
    launch(stream, LaunchConfig(grid=1, block=1, programmatic_stream_serialization=True), kernel, out)
    assert fetch(out, stream) == [6]


def test_discarded_memory_can_be_written_again(device, stream):
    buffer = ManagedMemoryResource().allocate(2 << 20, stream=stream)
    for value, discard in enumerate(
        [
            lambda: buffer.discard_prefetch(device, stream=stream),
            lambda: discard_prefetch_batch(stream, [buffer], device),
            lambda: (buffer.discard(stream=stream), buffer.prefetch(device, stream=stream)),
            lambda: (discard_batch(stream, [buffer]), buffer.prefetch(device, stream=stream)),
        ],
        1,
    ):
        discard()
        buffer.fill(value, stream=stream)
        stream.sync()
        assert (np.from_dlpack(buffer) == value).all()
