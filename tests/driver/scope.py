"""Memory, streams and work for a test of the driver API. A `Scope` destroys what was made through it."""

import contextlib
import ctypes
import threading

from cuda.bindings import driver

from tests.driver.helpers import CU, compiled, packed
from tests.support import ok

SOURCE = """
/* The digits of the result show which ran, and in what order. */
extern "C" __global__ void append(unsigned long long *number, unsigned long long digit) {
    *number = *number * 10 + digit;
}
extern "C" __global__ void count(unsigned long long *threads) { atomicAdd(threads, 1); }
"""
HOST_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)


class Gate:
    """Holds up a stream until it is opened. It opens by itself rather than let a test hang."""

    def __init__(self, scope, stream):
        self.word = scope.number()
        self.forced = False
        self.watchdog = threading.Timer(5, self._force)
        ok(driver.cuStreamWaitValue32(stream, ctypes.addressof(self.word), 1, CU.STREAM_WAIT_VALUE_EQ))
        self.watchdog.start()

    def _force(self):
        self.forced = True
        self.word.value = 1

    def open(self):
        self.watchdog.cancel()
        self.word.value = 1

    def open_soon(self):
        threading.Timer(0.1, self.open).start()

    @property
    def is_open(self):
        return self.word.value == 1


class Scope(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.gates, self.streams, self.kept = [], [], []
        module = self.own(driver.cuModuleLoadData(compiled(SOURCE)), driver.cuModuleUnload)
        self.append_kernel = ok(driver.cuModuleGetFunction(module, b"append"))
        self.count_kernel = ok(driver.cuModuleGetFunction(module, b"count"))

    def close(self):
        for gate in self.gates:
            gate.open()
        for stream in self.streams:
            driver.cuStreamEndCapture(stream)
        ok(driver.cuCtxSynchronize())
        super().close()
        assert not any(gate.forced for gate in self.gates), "a call waited for a stream that was held up"

    def own(self, result, undo):
        made = ok(result)
        self.callback(lambda: ok(undo(made)))
        return made

    def memory(self, content):
        """Device memory with some bytes in it, or with so many zeros."""
        content = bytes(content)
        address = int(self.own(driver.cuMemAlloc(len(content)), driver.cuMemFree))
        ok(driver.cuMemcpyHtoD(address, content, len(content)))
        ok(driver.cuStreamSynchronize(0))
        return address

    def pinned(self, content):
        content = bytes(content)
        address = self.own(driver.cuMemAllocHost(len(content)), driver.cuMemFreeHost)
        ctypes.memmove(address, content, len(content))
        return address

    def number(self):
        """A 64-bit number, at first 0, that the host and the device can both reach."""
        return ctypes.c_uint64.from_address(self.pinned(8))

    def stream(self, flags=CU.STREAM_NON_BLOCKING):
        self.streams.append(self.own(driver.cuStreamCreate(flags), driver.cuStreamDestroy))
        return self.streams[-1]

    def event(self, flags=0):
        return self.own(driver.cuEventCreate(flags), driver.cuEventDestroy)

    def gate(self, stream):
        self.gates.append(Gate(self, stream))
        return self.gates[-1]

    def graph(self):
        return self.own(driver.cuGraphCreate(0), driver.cuGraphDestroy)

    def executable(self, graph, flags=0):
        return self.own(driver.cuGraphInstantiateWithFlags(graph, flags), driver.cuGraphExecDestroy)

    def function(self, python_function, kind=HOST_FUNCTION):
        """Its address as a C function. ctypes swallows what it raises, so assert afterwards, not in it."""
        self.kept.append(kind(python_function))
        return ctypes.cast(self.kept[-1], ctypes.c_void_p).value

    def append(self, stream, number, digit):
        arguments = packed(ctypes.addressof(number), digit)
        return driver.cuLaunchKernel(self.append_kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, 0)

    def append_node(self, number, digit):
        shape = {f"{what}Dim{axis}": 1 for what in ("grid", "block") for axis in "XYZ"}
        arguments = packed(ctypes.addressof(number), digit)
        return driver.CUDA_KERNEL_NODE_PARAMS(func=self.append_kernel, kernelParams=arguments, **shape)

    def add_append(self, graph, after, number, digit):
        return ok(driver.cuGraphAddKernelNode(graph, after, len(after), self.append_node(number, digit)))
