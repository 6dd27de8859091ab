"""Counts the bytes of a file with several processes: cupric run mpiexec -n 4 python histogram_mpi.py FILE

OUT gets the 256 counts as little-endian 64-bit integers.
"""

import argparse
import os
import stat
import sys

import numpy as np
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, Program, launch
from cupric import io
from histogram import CHUNK, SOURCE, draw
from mpi4py import MPI

WORLD = MPI.COMM_WORLD


def choose_device() -> Device:
    """The ranks of one machine share out its devices."""
    devices = Device.get_all_devices()
    local_rank: int = WORLD.Split_type(MPI.COMM_TYPE_SHARED).rank
    device = devices[local_rank % len(devices)]
    device.set_current()
    return device


def count_slice(path: str, start: int, end: int, device: Device, code: ObjectCode) -> np.ndarray:
    kernel, stream = code.get_kernel("histogram"), device.create_stream()
    config = LaunchConfig(grid=8 * device.properties.multiprocessor_count, block=256)
    chunk = device.allocate(min(CHUNK, max(end - start, 1)), stream=stream)
    counts = device.allocate(256 * 8, stream=stream)
    counts.fill(0, stream=stream)
    for offset in range(start, end, chunk.size):
        size = min(chunk.size, end - offset)
        io.read(path, chunk, ranges=[(offset, size)], stream=stream)  # waits for the last launch
        launch(stream, config, kernel, chunk, size, counts)
    result = np.zeros(256, np.uint64)
    stream.sync()
    (status,) = driver.cuMemcpyDtoH(result, counts.handle, counts.size)
    if status:
        raise RuntimeError(status.name)
    return result


def run(path: str, out_path: str | None) -> None:
    device = choose_device()
    job = None
    if WORLD.rank == 0:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise ValueError(f"{path}: not a regular file")
        if out_path is not None and os.path.exists(out_path) and os.path.samefile(path, out_path):
            raise ValueError(f"{out_path}: OUT would overwrite FILE")
        job = Program(SOURCE, "c++").compile("cubin"), os.path.getsize(path)
    code, size = WORLD.bcast(job)

    start, end = (size * rank // WORLD.size for rank in (WORLD.rank, WORLD.rank + 1))
    total = np.zeros(256, np.uint64)
    WORLD.Reduce(count_slice(path, start, end, device, code), total)
    lines = WORLD.gather(f"rank {WORLD.rank}: {end - start} bytes from {start} on {device.name}")

    if lines:
        print(*lines, sep="\n")
        draw(total.tolist())
        if out_path is not None:
            total.astype("<u8").tofile(out_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("out", metavar="OUT", nargs="?")
    arguments = parser.parse_args()
    try:
        run(arguments.file, arguments.out)
    except Exception as error:
        print(f"histogram: rank {WORLD.rank}: {error}", file=sys.stderr, flush=True)
        WORLD.Abort(1)  # or the other ranks would wait for this one for ever


if __name__ == "__main__":
    main()
