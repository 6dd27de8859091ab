"""Has caller.pyx compile, link and pack a kernel, and run it over a file."""

import os
import sys

import caller
import reporting
from cuda.bindings import nvrtc, nvvm

SOURCE = b'extern "C" __global__ void next(unsigned char *data) { data[blockIdx.x] += 1; }'

architecture = caller.start()
ptx = caller.compile_to_ptx(SOURCE, f"-arch=compute_{architecture}".encode())
image = caller.pack(caller.link(ptx, f"-arch=sm_{architecture}".encode()), architecture.encode())
reporting.count_transfers()
with open(sys.argv[1], "rb") as file:
    result = caller.read_and_launch(file.fileno(), os.path.getsize(file.name), image, b"next")

# The allocator gives the address of a program that Python destroyed to one that Cython creates.
destroyed, reused = set(), 0
for _ in range(20):
    program = nvrtc.nvrtcProgram(caller.create_program(b""))
    reused += int(program) in destroyed
    destroyed.add(int(program))
    assert nvrtc.nvrtcDestroyProgram(program) == (0,)

reporting.report(
    result=result.decode(),
    engine=reporting.transferred(),
    nvvm=[caller.nvvm_version(), nvvm.version()],
    extent=caller.extent(),
    reused=reused,
)
