"""kvikio_read.py FILE {cached,cold}.THREADS...: the GB/s of kvikio's own fallback."""

import os
import statistics
import sys
import time

os.environ["KVIKIO_COMPAT_MODE"] = "ON"

import kvikio
import kvikio.defaults
from cupric.bindings import driver
from cupric.core import Device

SAMPLE = 1 << 16

path, *measures = sys.argv[1:]
fd, size = os.open(path, os.O_RDONLY), os.path.getsize(path)
device = Device()
device.set_current()
address = int(driver.cuMemAlloc(size)[1])


class Memory:
    def __init__(self) -> None:
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, False),
        }


def timed_read(file: kvikio.CuFile) -> float:
    driver.cuMemsetD8(address, 0, size)
    device.sync()
    start = time.perf_counter()
    count = file.read(Memory())
    seconds = time.perf_counter() - start
    sample = bytearray(SAMPLE)
    for at in (0, size // 2, size - SAMPLE):
        driver.cuMemcpyDtoH(sample, address + at, SAMPLE)
        if count != size or sample != os.pread(fd, SAMPLE, at):
            sys.exit("the file and the device's memory differ")
    return seconds


print("ready", flush=True)
for measure in measures:
    kind, threads = measure.split(".")
    kvikio.defaults.set("num_threads", int(threads))
    with kvikio.CuFile(path, "r") as file:
        if kind == "cold":
            file.read(Memory(), min(size, int(threads) << 22))  # starts the threads
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
            seconds = timed_read(file)
        else:
            timed_read(file)
            seconds = statistics.median(timed_read(file) for _ in range(3))
    print(measure, size / seconds / 1e9, flush=True)
