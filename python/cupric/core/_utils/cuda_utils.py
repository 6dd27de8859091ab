"""The exceptions of the core, and turning the bindings' statuses into them."""

from typing import Any

from cupric._native import CUDAError, NVRTCError
from cupric.bindings import driver, nvrtc, runtime
from cupric.core._results import ComputeCapability

__all__ = ["CUDAError", "ComputeCapability", "NVRTCError", "driver", "handle_return", "nvrtc", "runtime"]


def _log_of(program: Any) -> str:
    log = bytearray(handle_return(nvrtc.nvrtcGetProgramLogSize(program)))
    handle_return(nvrtc.nvrtcGetProgramLog(program, log))
    return ", compilation log:\n" + log.rstrip(b"\0").decode(errors="replace")


def handle_return(result: tuple[Any, ...], handle: object | None = None) -> Any:
    """The outputs of a call: None, the one, or a tuple. Given an NVRTC program, a failure carries its log."""
    status, *outputs = result
    if not status:
        return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None
    if isinstance(status, nvrtc.nvrtcResult):
        raise NVRTCError(status.name + ("" if handle is None else _log_of(handle)))
    describe: Any = (
        driver.cuGetErrorString if isinstance(status, driver.CUresult) else runtime.cudaGetErrorString
    )
    raise CUDAError(f"{status.name}: {(describe(status)[1] or b'no description').decode(errors='replace')}")
