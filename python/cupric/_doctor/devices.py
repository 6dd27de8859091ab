"""The driver, its devices, and a kernel on each."""

import array
import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cupric._doctor.finding import VARIABLE_REMEDY, Finding, fault_from
from cupric._doctor.libraries import LibraryId, checked, describe, dotted, path_in_use, split_version
from cupric.bindings import driver
from cupric.core import Device, LaunchConfig, Program, launch

DRIVER_REMEDY = "See whether `nvidia-smi` works; if not, install NVIDIA's driver again and reboot."
KERNEL_REMEDY = (
    "Mend what is reported above. If that is nothing, see whether `nvidia-smi` finds the GPU free."
)

_OLDEST_DRIVER = (12, 4)
_REMEDIES = {
    "CUDA_ERROR_NO_DEVICE": "See whether `nvidia-smi` lists a GPU; a container needs `--gpus all`.",
    "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "The driver's library and its kernel module differ in version. "
    "Reboot after a driver update; in a container, use the host's libcuda, not a copy.",
    "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE": "This GPU cannot use the cuda-compat package. "
    "Remove that package, or take its folder out of LD_LIBRARY_PATH.",
    "CUDA_ERROR_SYSTEM_NOT_READY": "Start nvidia-fabricmanager, in the same version as the driver.",
    "CUDA_ERROR_UNKNOWN": "Load the nvidia_uvm module, with `nvidia-modprobe -u`, or reboot.",
}

_SOURCE = """
extern "C" __global__ void squares(unsigned *out, unsigned add) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i * i + add;
}
"""


def _module_release() -> str | None:
    with suppress(OSError):
        if match := re.search(r" (\d+\.\d+(\.\d+)?) ", Path("/proc/driver/nvidia/version").read_text()):
            return match[1]
    return None


def _driver() -> Finding:
    try:
        version = split_version(checked(driver.cuDriverGetVersion()))
    except ValueError as error:
        return fault_from("driver", error, VARIABLE_REMEDY)
    summary, facts = describe(version, "cuda", path_in_use(LibraryId.DRIVER))
    summary = f"for CUDA {summary}"
    if facts["origin"] == "Cupric":
        choice = os.environ["CUPRIC_DEVICE"]
        summary += f"; the CPU device, because CUPRIC_DEVICE is {choice}"
        if choice == "auto":
            remedy = "To learn why, run `CUPRIC_DEVICE=gpu cupric doctor`."
            return Finding("driver", "warning", f"{summary} and no GPU is usable", remedy, facts)
    elif release := _module_release():
        facts["kernel_module"] = release
        summary += f"; kernel module {release}"
    if version < _OLDEST_DRIVER:
        remedy = f"Update the driver to one for CUDA {dotted(_OLDEST_DRIVER)} or later."
        return Finding("driver", "fault", summary, remedy, facts)
    return Finding("driver", "ok", summary, facts=facts)


def _failed_start(status: str) -> Finding:
    remedy = _REMEDIES.get(status, DRIVER_REMEDY)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and status in ("CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_INVALID_DEVICE"):
        remedy = f'CUDA_VISIBLE_DEVICES is "{visible}"; unset it, or name a GPU that `nvidia-smi -L` lists.'
    remedy += " Or set CUPRIC_DEVICE=cpu to run without a GPU."
    return Finding("devices", "fault", f"the driver does not start: {status}", remedy)


def _device(ordinal: int) -> Finding:
    device = Device(ordinal)
    memory = checked(driver.cuDeviceTotalMem(checked(driver.cuDeviceGet(ordinal))))
    facts = {"ordinal": ordinal, "name": device.name, "architecture": int(device.arch), "memory": memory}
    summary = f"{device.name}, sm_{device.arch}, {memory / 2**30:.1f} GiB"
    return Finding(f"device {ordinal}", "ok", summary, facts=facts)


def driver_and_devices() -> Iterator[Finding]:
    yield (finding := _driver())
    if finding.status == "fault":
        return
    (status,) = driver.cuInit(0)
    count = 0 if status else checked(driver.cuDeviceGetCount())
    if not count:
        yield _failed_start(status.name if status else "CUDA_ERROR_NO_DEVICE")
    yield from map(_device, range(count))


def kernel(ordinal: int) -> Iterator[Finding]:
    device = Device(ordinal)
    device.set_current()
    squares = Program(_SOURCE, "c++").compile("cubin").get_kernel("squares")
    stream, result = device.create_stream(), array.array("I", [0] * 1024)
    with device.allocate(len(result) * result.itemsize, stream=stream) as buffer:
        launch(stream, LaunchConfig(grid=4, block=256), squares, buffer, ctypes.c_uint(7))
        stream.sync()
        checked(driver.cuMemcpyDtoH(result, buffer.handle, buffer.size))
    facts = {"device": device.name}
    if wrong := sum(value != i * i + 7 for i, value in enumerate(result)):
        summary = f"{wrong} of {len(result)} results are wrong on {device.name}"
        yield Finding("kernel", "fault", summary, "Look for hardware errors in `nvidia-smi -q`.", facts)
    else:
        yield Finding("kernel", "ok", f"compiled, launched and checked on {device.name}", facts=facts)


def kernel_on_cpu_device() -> Iterator[Finding]:
    os.environ["CUPRIC_DEVICE"] = "cpu"
    for finding in kernel(0):
        finding.summary += ", which CUPRIC_DEVICE=cpu or `cupric run --cpu` chooses"
        yield finding
