"""Counts the bytes of a file on the GPU. OUT gets the 256 counts as little-endian 64-bit integers."""

import argparse
import array
import ctypes
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from cuda.bindings import cufile, driver
from cuda.core import Buffer, Device, Kernel, LaunchConfig, Program, Stream, launch

SOURCE = """
extern "C" __global__ void histogram(const unsigned char *data, size_t size, unsigned long long *counts) {
    __shared__ unsigned block_counts[256];
    block_counts[threadIdx.x] = 0;
    __syncthreads();
    for (size_t i = blockIdx.x * 256 + threadIdx.x; i < size; i += gridDim.x * 256)
        atomicAdd(&block_counts[data[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], (unsigned long long)block_counts[threadIdx.x]);
}
"""
CHUNK = 256 << 20
BAR = 50


def checked(result: tuple[Any, ...]) -> Any:
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(result[0].name)
    return result[1] if len(result) > 1 else None


def progress(text: str) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


class File(NamedTuple):
    path: str
    fd: int
    handle: int

    def transfer(self, function: Callable[..., int], buffer: Buffer, offset: int) -> int:
        try:
            return function(self.handle, int(buffer.handle), buffer.size, offset, 0)
        except cufile.cuFileError as error:
            raise OSError(0, str(error), self.path) from None


@contextmanager
def registered(path: str, flags: int) -> Iterator[File]:
    with ExitStack() as stack:
        fd = os.open(path, flags | os.O_NONBLOCK, 0o666)  # a pipe must not hang the open
        stack.callback(os.close, fd)
        os.set_blocking(fd, True)
        mode = os.fstat(fd).st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISBLK(mode):
            raise OSError(
                0, "Is a directory" if stat.S_ISDIR(mode) else "not a regular file or a block device", path
            )
        description = cufile.Descr()
        description.type = cufile.FileHandleType.OPAQUE_FD
        description.handle.fd = fd
        handle = cufile.handle_register(description.ptr)
        stack.callback(cufile.handle_deregister, handle)
        yield File(path, fd, handle)


def count_bytes(file: File, device: Device, stream: Stream, kernel: Kernel, counts: Buffer) -> None:
    attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
    config = LaunchConfig(
        grid=8 * checked(driver.cuDeviceGetAttribute(attribute, device.device_id)), block=256
    )
    done, seconds = 0, 0.0
    with device.allocate(min(checked(driver.cuMemGetInfo()) // 2, CHUNK), stream=stream) as chunk:
        got = chunk.size
        while got == chunk.size:
            stream.sync()  # reads are not stream-ordered, and the last kernel uses the chunk
            start = time.perf_counter()
            got = file.transfer(cufile.read, chunk, done)
            seconds += time.perf_counter() - start
            launch(stream, config, kernel, chunk, ctypes.c_size_t(got), counts)
            done += got
            progress(f"{done / 1e6:.0f} of {os.fstat(file.fd).st_size / 1e6:.0f} MB")
    stream.sync()
    progress("")
    print(f"read:   {done} bytes at {done / seconds / 1e9:.2f} GB/s")


def draw(counts: list[int]) -> None:
    rows = [sum(counts[start : start + 16]) for start in range(0, 256, 16)]
    for row, count in enumerate(rows):
        print(f"{row:x}0-{row:x}f {'#' * -(-count * BAR // max(*rows, 1)):{BAR}} {count}")


def run(path: str, out_path: str | None) -> None:
    with ExitStack() as stack:
        file = stack.enter_context(registered(path, os.O_RDONLY))
        if out_path is not None and os.path.exists(out_path) and os.path.samefile(path, out_path):
            raise OSError(0, "OUT would overwrite FILE", out_path)
        device = Device(0)
        device.set_current()
        kernel = Program(SOURCE, "c++").compile("cubin").get_kernel("histogram")
        out = (
            None if out_path is None else stack.enter_context(registered(out_path, os.O_WRONLY | os.O_CREAT))
        )
        print(f"device: {device.name}")

        stream = device.create_stream()
        counts = stack.enter_context(device.allocate(256 * 8, stream=stream))
        counts.fill(0, stream=stream)
        count_bytes(file, device, stream, kernel, counts)
        if out:
            out.transfer(cufile.write, counts, 0)
            os.ftruncate(out.fd, counts.size)
        result = array.array("Q", [0] * 256)
        checked(driver.cuMemcpyDtoH(result, counts.handle, counts.size))
        draw(result.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("out", metavar="OUT", nargs="?")
    arguments = parser.parse_args()
    try:
        run(arguments.file, arguments.out)
        print(end="", flush=True)
    except KeyboardInterrupt:
        progress("")
        sys.exit(130)
    except Exception as error:
        progress("")
        with suppress(OSError, AttributeError):
            sys.stdout.close()  # otherwise a failed write to stdout is reported again at exit
        if isinstance(error, OSError) and error.filename is not None:
            sys.exit(f"histogram: {error.filename}: {error.strerror}")
        sys.exit(f"histogram: {error}")


if __name__ == "__main__":
    main()
