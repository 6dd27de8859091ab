"""Copies a file through device memory twice: with blocking calls, and on a stream."""

import sys

import kvikio
import reporting
from cuda.core import Device


class Bytes:
    def __init__(self, buffer):
        self.buffer = buffer
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (buffer.size,),
            "typestr": "|u1",
            "data": (int(buffer.handle), False),
        }


source, size = sys.argv[1], int(sys.argv[2])
device = Device()
device.set_current()
stream = device.create_stream()
first, second = (Bytes(device.allocate(size, stream=stream)) for _ in range(2))
stream.sync()
reporting.count_transfers()

with kvikio.CuFile(source, "r") as reader, kvikio.CuFile(f"{source}.blocking", "w") as writer:
    blocking = [reader.read(first), writer.write(first)]
after_blocking = reporting.transferred()

with kvikio.CuFile(source, "r") as reader, kvikio.CuFile(f"{source}.stream", "w") as writer:
    handle = int(stream.handle)
    futures = [reader.raw_read_async(second, handle), writer.raw_write_async(second, handle)]
    stream.sync()
    on_stream = [future.check_bytes_done() for future in futures]

reporting.report(blocking=blocking, on_stream=on_stream, engine=[after_blocking, reporting.transferred()])
