"""Tries awkward values throughout cuda.core and cupric.io, and prints as JSON what went wrong."""

import dataclasses
import decimal
import inspect
import json
import operator
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from cupric import core
from cupric.bindings.nvjitlink import nvJitLinkError
from cupric.core._utils.cuda_utils import CUDAError

from tests.core.valid_calls import CALLS, NAMES, Things
from tests.support import awkward

# These come from further down, where the argument has no name, and give the cause instead.
PASSED_ON = (awkward.OwnError, CUDAError, nvJitLinkError, OSError, EOFError)

# What else a message may call an argument.
OTHER_NAMES = {
    "accessed_by": ["a location"],
    "child": ["the graph builder"],
    "close": ["cannot be closed"],
    "copy": ["a copy"],
    "count": ["splits into"],
    "device_id": ["no device", "any GPU"],
    "dl_device": ["a copy"],
    "dtype": ["too small", "item size"],
    "event_or_stream": ["waited for"],
    "dynamic_shared_memory_needed": ["shared memory"],
    "dynamic_shared_memory_size": ["shared memory"],
    "end_building": ["not building"],
    "fn": ["callback"],
    "graph_builders": ["joined"],
    "into": ["memory", "array"],
    "itemsize": ["too small", "item size"],
    "kernel_args": ["argument 1 of kernel"],
    "locations": ["a location"],
    "module": ["the path of the code"],
    "name_expressions": ["name expression"],
    "numa_id": ["NUMA node"],
    "obj": ["__cuda_stream__", "__dlpack", "DLPack", "array_interface__", "the array"],
    "object_codes": ["each input"],
    "options": ["Options", "keywords"],
    "overlap_mode": ["MemcpyOverlapMode"],
    "peer": ["device"],
    "peer_accessible_by": ["device"],
    "preferred_location": ["no device", "a location"],
    "ptr": ["last address"],
    "ranges": ["range", "beyond any file"],
    "reserved_mem_high": ["high-water mark"],
    "shape": ["too small", "dimensions"],
    "source": ["the graph builder", "ranges", "memory", "array"],
    "src_access_order": ["MemcpySrcAccessOrder"],
    "stream": ["cannot be captured"],
    "stream_ptr": ["handle of a stream"],
    "strides": ["too small", "negative offsets"],
    "typestr": ["item size"],
    "upload_stream": ["stream"],
    "used_mem_high": ["high-water mark"],
    "value": ["fill pattern"],
}


@dataclasses.dataclass(repr=False)
class Thing:
    """One of the package's own objects, as the wrong argument."""

    name: str
    is_closed: bool

    def make(self):
        made = getattr(Things(), self.name)
        if self.is_closed and hasattr(made, "close") and self.name != "context":  # that is current
            made.close()
        return made

    def __repr__(self):
        return "closed " * self.is_closed + self.name


VALUES = [*awkward.VALUES, *(Thing(name, is_closed) for name in NAMES for is_closed in (False, True))]
_LEFT_TO_NUMPY = ("typestr", "descr")
_PROTOCOLS = ("__cuda_stream__", "__dlpack_device__", "__enter__", "__repr__", "_layout")
_WRAPPING = (-1, 2**32, 2**64)
_IN_SEQUENCES = [*awkward.INTEGERS, *awkward.NUMBERS, None, "text"]


def integer_of(value):
    try:
        return operator.index(value)
    except Exception:
        return None


def variants(right, pick):
    """Values to put in the place of `right`, and in that of its first item."""
    for value in [*pick(VALUES), *(_WRAPPING if type(right) is int else ())]:
        yield value.make() if isinstance(value, Thing) else value, False
    if isinstance(right, (tuple, list)) and right:
        for value in pick(_IN_SEQUENCES):
            yield [(value, 8)] if type(right[0]) is tuple else type(right)([value, *right[1:]]), True


def may_stand_for(value, right):
    """A loose bound on what may be accepted."""
    if value is None or right is ... or isinstance(right, (bool, np.generic, np.dtype, np.ndarray)):
        return True
    if isinstance(right, int):
        is_whole = isinstance(value, (float, np.floating)) and value % 1 == 0
        number = int(value) if is_whole else integer_of(value)
        others = core.Device, awkward.OnlyInt, decimal.Decimal  # the last does for an address
        return isinstance(value, others) if number is None else abs(number) < 2**64
    if isinstance(right, str):
        return isinstance(value, (str, bytes, bytearray))
    if isinstance(right, (tuple, list, bytes)):
        return (
            isinstance(value, (Iterable, core.Buffer, core.Device, core.Host))
            or integer_of(value) is not None
            or _has_memory(value)
        )
    if dataclasses.is_dataclass(right):
        return isinstance(value, (dict, type(right)))
    if isinstance(right, core.Buffer):
        return isinstance(value, (list, tuple)) or _has_memory(value)
    kinds = [type(right), core.MemoryResource] if isinstance(right, core.MemoryResource) else [type(right)]
    if isinstance(right, (core.Stream, core.Event, core.graph.GraphBuilder)):
        kinds += [core.Stream, core.graph.GraphBuilder]
    return isinstance(value, (*kinds, core.Device)) or (callable(right) and callable(value))


def _has_memory(value):
    try:
        return hasattr(value, "__dlpack__") or memoryview(value) is not None
    except (TypeError, ValueError):
        return False


def own_failures(value):
    """What its own methods raise, which passes through as OwnError does."""
    for method in (repr, bool, hash, iter, lambda value: value == "", memoryview):
        try:
            method(value)
        except Exception as error:
            if isinstance(error, ValueError) or isinstance(value, np.ndarray):
                yield str(error)


def is_kept_exactly(made, name, value):
    """Where the result has the argument as an attribute."""
    number, kept = integer_of(value), getattr(made, {"ptr": "handle"}.get(name, name), None)
    if name == "preferred_location":
        return True  # it reads back in another form
    return number is None or type(kept) not in (int, tuple) or kept in (number, (number, 1, 1))


class Findings:
    def __init__(self):
        self.faults, self.tried, self.count = {}, set(), 0

    def attempt(self, label, name, value, action, may_pass):
        if name in ("size", "count") and 300 < (integer_of(value) or 0) < 2**62:
            return  # the machine might really allocate that much
        self.count += 1
        try:
            made = action()
            if not may_pass:
                fault = "was not refused"
            else:
                fault = None if is_kept_exactly(made, name, value) else "was altered"
        except PASSED_ON:
            fault = None
        except Exception as error:
            words = [name, "has been closed", *OTHER_NAMES.get(name, ()), *own_failures(value)]
            is_clear = not isinstance(error, SystemError) and any(word in str(error) for word in words)
            fault = None if is_clear else f"raised {error!r:.200}"
        if fault:
            self.faults[f"{label}({name}={awkward.shown(value)})"] = fault

    def try_call(self, make, pick):
        things = Things()
        function, right = make(things)
        label = getattr(function, "func", function).__qualname__
        print(label, file=sys.stderr)  # so that a crash can be placed
        try:
            function(**right)
        except CUDAError as error:
            if "the CPU device does not implement" not in str(error):
                raise
        for name in right:
            self.tried.add(f"{label.rpartition('.')[2]} {name}")
            for value, is_item in variants(right[name], pick):
                self.try_argument(
                    make,
                    label,
                    name,
                    value,
                    is_item or name in _LEFT_TO_NUMPY or may_stand_for(value, right[name]),
                )
            if dataclasses.is_dataclass(right[name]):
                self.try_options(make, name, right[name], pick)

    def try_argument(self, make, label, name, value, may_pass, field=None):
        things = Things()
        function, right = make(things)
        given = {field: value} if field else value
        self.attempt(label, field or name, value, lambda: function(**right | {name: given}), may_pass)

    def try_options(self, make, name, options, pick):
        for field in dataclasses.fields(options):
            self.tried.add(f"{type(options).__name__} {field.name}")
            for value in pick(awkward.VALUES):
                self.try_argument(make, type(options).__name__, name, value, True, field.name)

    def try_attributes(self, thing, pick):
        made = thing.make()
        for name, descriptor in inspect.getmembers(type(made)):
            label = f"{thing}.{name}"
            if name.startswith("_") and name not in _PROTOCOLS:
                continue
            if inspect.isroutine(descriptor) and not inspect.signature(getattr(made, name)).parameters:
                self.attempt(label, name, None, getattr(thing.make(), name), True)
            elif inspect.isdatadescriptor(descriptor):
                self.attempt(label, name, None, lambda name=name: getattr(made, name), True)
                self.try_assignments(thing, label, name, pick)

    def try_assignments(self, thing, label, name, pick):
        def assign(made, value):
            try:
                delattr(made, name) if value is delattr else setattr(made, name, value)
                return made
            finally:
                if name == "memory_resource" and isinstance(made, core.Device):
                    made.memory_resource = core.DeviceMemoryResource(made)

        if not _is_settable(thing.make(), name):
            return
        self.tried.add(f"setattr {name}")
        for value, _ in [(delattr, False), *variants([0], pick)]:
            self.attempt(label, name, value, lambda value=value: assign(thing.make(), value), True)


def _is_settable(made, name):
    if isinstance(descriptor := getattr(type(made), name), property):
        return descriptor.fset is not None
    try:
        delattr(made, name)
    except Exception as error:
        return "not writable" not in str(error)
    return True


def main():
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda report: None  # a wrong `mr` fails only when its buffer goes
    core.Device().set_current()
    Path("data").write_bytes(bytes(1024))
    findings = Findings()
    for pick in awkward.rounds(share=0.05):
        for make in CALLS:
            findings.try_call(make, pick)
        for thing in VALUES:
            if isinstance(thing, Thing):
                findings.try_attributes(thing, pick)
    core.Device().sync()
    print(json.dumps(vars(findings) | {"tried": sorted(findings.tried)}))


if __name__ == "__main__":
    main()
