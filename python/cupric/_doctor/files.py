"""Which libcufile the bindings use, and a test that reads a file through it."""

import ctypes
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack

from cupric import _native
from cupric._doctor.finding import VARIABLE_REMEDY, Finding, fault_from
from cupric._doctor.libraries import LibraryId, checked, describe, path_in_use, split_version
from cupric._doctor.packages import PACKAGE
from cupric.bindings import cufile, driver
from cupric.core import Device

LIBRARY_REMEDY = "Set CUPRIC_CUFILE=builtin to use Cupric's own."
READ_REMEDY = "See whether `cat` can read it. If so, and libcufile is NVIDIA's, set CUPRIC_CUFILE=builtin."

_MOST_BYTES = 64 << 20


def _open_driver() -> None:
    os.environ.setdefault("CUFILE_LOGFILE_PATH", os.devnull)  # NVIDIA's logs into the current folder
    cufile.driver_open()


def library() -> Iterator[Finding]:
    on_cpu_device = os.environ.get("CUPRIC_DEVICE") == "cpu"
    try:
        prefers_vendor = _native.prefers_vendor_cufile(on_cpu_device)
        version, path = split_version(cufile.get_version()), path_in_use(LibraryId.CUFILE)
    except ValueError as error:
        yield fault_from("libcufile", error, VARIABLE_REMEDY)
        return
    except _native.DynamicLibNotFoundError as error:
        cause = fault_from("libcufile", error, "").summary
        yield Finding("libcufile", "fault", cause, "Run `pip install nvidia-cufile`, or unset CUPRIC_CUFILE.")
        return
    is_ours = os.path.basename(path).startswith("libcupric")
    summary, facts = describe(version, "cufile", str(PACKAGE / "lib/libcufile.so.0") if is_ours else path)

    choice, remedy = os.environ.get("CUPRIC_CUFILE") or "auto", None
    if choice != "auto":
        reason = f"CUPRIC_CUFILE is {choice}"
    elif on_cpu_device:
        reason = "CUPRIC_DEVICE is cpu"
    elif not prefers_vendor:
        reason = "nvidia-fs is not loaded, so there is no DMA to be had from NVIDIA's"
    elif is_ours:
        reason = "NVIDIA's was not found, though nvidia-fs is loaded"
        remedy = "For GPUDirect DMA, run `pip install nvidia-cufile`; otherwise set CUPRIC_CUFILE=builtin."
    else:
        reason = "nvidia-fs is loaded, and NVIDIA's can use its DMA"
    others = "keep the one that they find" if prefers_vendor else "get it only under `cupric run`"
    summary += f"\n{'Cupric' if is_ours else 'NVIDIA'}'s serves Cupric's bindings, because {reason}"
    summary += f"\nother programs, and NVIDIA's bindings, {others}"
    facts |= {
        "provider": "cupric" if is_ours else "nvidia",
        "reason": reason,
        "preloaded": not prefers_vendor,
    }
    try:
        _open_driver()
    except cufile.cuFileError as error:
        remedy = "Correct or remove the setting that is named." if is_ours else LIBRARY_REMEDY
        yield Finding("libcufile", "fault", f"{summary}\nit does not open: {error}", remedy, facts)
    else:
        yield Finding("libcufile", "warning" if remedy else "ok", summary, remedy, facts)


def _sample(path: str, stack: ExitStack) -> int:
    """Opens the file. For a folder, opens a temporary file of random bytes in it."""
    if os.path.isdir(path):
        scratch = stack.enter_context(tempfile.TemporaryFile(dir=path, buffering=0))  # noqa: SIM115
        scratch.write(os.urandom(_MOST_BYTES // 4))
        return scratch.fileno()
    if not stat.S_ISREG(mode := os.stat(path).st_mode) and not stat.S_ISBLK(mode):
        raise OSError(0, "not a regular file, a block device or a folder")
    fd = os.open(path, os.O_RDONLY)
    stack.callback(os.close, fd)
    return fd


def _read(fd: int, size: int, on_device: bool) -> tuple[bytes, float]:
    """The bytes, and the seconds that a second read took: the first also starts the engine."""
    host = ctypes.create_string_buffer(size)
    address = ctypes.addressof(host)
    if on_device:
        Device(0).set_current()
        address = int(checked(driver.cuMemAlloc(size)))
    _open_driver()
    description = cufile.Descr()
    description.type = cufile.FileHandleType.OPAQUE_FD
    description.handle.fd = fd
    handle = cufile.handle_register(description.ptr)
    for _ in range(2):
        start = time.perf_counter()
        count = cufile.read(handle, address, size, 0, 0)
        seconds = time.perf_counter() - start
    if on_device:
        checked(driver.cuMemcpyDtoH(ctypes.addressof(host), address, size))
    return host.raw[:count], seconds


def read_test(path: str, on_device: bool) -> Iterator[Finding]:
    with ExitStack() as stack:
        try:
            fd = _sample(path, stack)
            expected = os.pread(fd, _MOST_BYTES, 0)
        except OSError as error:
            remedy = "Name a file that you may read, or a folder in which you may write."
            yield Finding("read", "fault", f"{path}: {error.strerror}", remedy)
            return
        if not expected:
            yield Finding("read", "warning", f"{path} is empty", "Name a file with data, or its folder.")
            return
        try:
            got, seconds = _read(fd, len(expected), on_device)
        except cufile.cuFileError as error:
            yield Finding("read", "fault", f"{path}: {error}", READ_REMEDY)
            return
    if got != expected:
        remedy = f"Try again while nothing writes to it. {READ_REMEDY}"
        yield Finding("read", "fault", f"{path}: libcufile and pread give different bytes", remedy)
        return
    memory, rate = "device" if on_device else "host", len(got) / seconds
    facts = {"path": path, "bytes": len(got), "memory": memory, "bytes_per_second": round(rate)}
    summary = f"{len(got)} cached bytes from {path} into {memory} memory, checked, at {rate / 1e9:.2f} GB/s"
    yield Finding("read", "ok", summary, facts=facts)
