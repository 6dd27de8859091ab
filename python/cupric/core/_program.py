"""Names that programs import from where NVIDIA keeps them."""

from cupric.core import Program, ProgramOptions
from cupric.core._utils.cuda_utils import handle_return, nvrtc
from cupric.core._utils.version import driver_version

__all__ = ["Program", "ProgramOptions"]


def _can_load_generated_ptx() -> bool:
    """Whether the driver is as new as NVRTC."""
    return tuple(handle_return(nvrtc.nvrtcVersion())) <= driver_version()[:2]
