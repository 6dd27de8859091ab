"""NVIDIA's libraries: which file each is, and whether their versions go together."""

import ctypes
import enum
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cupric import pathfinder
from cupric._doctor.finding import VARIABLE_REMEDY, Finding, fault_from
from cupric._doctor.packages import PACKAGE
from cupric.bindings import nvfatbin, nvjitlink, nvrtc, nvvm, runtime
from cupric.core._utils.cuda_utils import CUDAError

Version = tuple[int, int]

_ORIGINS = {
    "site-packages": "a wheel",
    "conda": "conda",
    "system-search": "the system's library path",
    "CUDA_PATH": "$CUDA_PATH or $CUDA_HOME",
    "system-ctk-root": "the system's toolkit",
    "was-already-loaded-from-elsewhere": "a preload",
}


class LibraryId(enum.IntEnum):
    """`cupric_library`, of <cupric/loader.h>."""

    DRIVER = 0
    NVRTC = 1
    CUFILE = 2
    RUNTIME = 3
    NVJITLINK = 4
    NVFATBIN = 5
    NVVM = 6


def checked(result: tuple[Any, ...]) -> Any:
    if result[0] != 0:
        raise CUDAError(result[0].name)
    return result[1] if len(result) == 2 else result[1:]


def split_version(number: int) -> Version:
    return number // 1000, number % 1000 // 10


def dotted(version: Version) -> str:
    return "{}.{}".format(*version)


def version_of(finding: Finding) -> Version | None:
    if "version" not in finding.facts:
        return None
    major, minor = finding.facts["version"].split(".")
    return int(major), int(minor)


def path_in_use(library: LibraryId) -> str:
    """The file that the loader uses for a library, which must be loaded already."""
    path = ctypes.c_char_p()
    ctypes.CDLL(str(PACKAGE / "lib/libcupric.so.0")).cupric_library_path(library, ctypes.byref(path))
    return os.path.normpath(os.fsdecode(path.value or b""))


def describe(version: Version, name: str, path: str) -> tuple[str, dict[str, Any]]:
    """The summary and the facts of a loaded library, which pathfinder knows by `name`."""
    if os.path.realpath(path).startswith(f"{PACKAGE}/lib/"):
        origin = "Cupric"
    else:
        via = pathfinder.load_nvidia_dynamic_lib(name).found_via
        origin = _ORIGINS.get(via, f"${via}")
    facts = {"version": dotted(version), "origin": origin, "path": path}
    return "{version}, from {origin}: {path}".format_map(facts), facts


class Library(NamedTuple):
    topic: str
    name: str
    id: LibraryId
    read_version: Callable[[], Version]
    needed_for: str | None  # None if every program needs it

    def check(self) -> Iterator[Finding]:
        try:
            version = self.read_version()
        except (RuntimeError, ValueError, CUDAError) as error:
            remedy = VARIABLE_REMEDY if isinstance(error, ValueError) else self.remedy()
            finding = fault_from(self.topic, error, remedy)
            if self.needed_for:
                finding.status = "warning"
                finding.remedy = f"Only {self.needed_for} needs it. {finding.remedy}"
            yield finding
            return
        summary, facts = describe(version, self.name, path_in_use(self.id))
        if self.id is LibraryId.NVRTC:
            facts["architectures"] = checked(nvrtc.nvrtcGetSupportedArchs())
        yield Finding(self.topic, "ok", summary, facts=facts)

    def remedy(self) -> str:
        return f"Install {self.topic} again, from NVIDIA's wheel or toolkit."


LIBRARIES = [
    Library("NVRTC", "nvrtc", LibraryId.NVRTC, lambda: checked(nvrtc.nvrtcVersion()), None),
    Library(
        "cudart",
        "cudart",
        LibraryId.RUNTIME,
        lambda: split_version(checked(runtime.cudaRuntimeGetVersion())),
        "cuda.bindings.runtime",
    ),
    Library("nvJitLink", "nvJitLink", LibraryId.NVJITLINK, lambda: nvjitlink.version(), "linking"),
    Library("nvFatbin", "nvfatbin", LibraryId.NVFATBIN, lambda: nvfatbin.version(), "making fatbins"),
    Library("NVVM", "nvvm", LibraryId.NVVM, lambda: nvvm.version(), "compiling NVVM IR"),
]


def _install(package: str, version: Version) -> str:
    return f"`pip install '{package}{'-cu12' if version[0] == 12 else ''}=={dotted(version)}.*'`"


def _against_driver(driver: Version, found: dict[str, Finding]) -> Iterator[Finding]:
    """Where both releases are installed, the loader takes the one that suits the driver."""
    for topic, package in (("NVRTC", "nvidia-cuda-nvrtc"), ("nvJitLink", "nvidia-nvjitlink")):
        version = version_of(found[topic])
        if not version or version <= driver:
            continue
        newer = f"{topic} {dotted(version)} is newer than the driver's CUDA {dotted(driver)}"
        remedy = f"Update the driver, or run {_install(package, driver)}."
        if version[0] > driver[0]:
            summary = f"{newer}, which can load nothing that it makes"
            yield Finding("versions", "fault" if topic == "NVRTC" else "warning", summary, remedy)
        elif topic == "NVRTC":
            yield Finding("versions", "warning", f"{newer}, which loads its cubins but not its PTX", remedy)
    if (cudart := version_of(found["cudart"])) and cudart[0] > driver[0]:
        summary = f"cudart {dotted(cudart)} does not run on a driver for CUDA {dotted(driver)}"
        install = _install("nvidia-cuda-runtime", driver)
        remedy = f"If you use cuda.bindings.runtime, update the driver, or run {install}."
        yield Finding("versions", "warning", summary, remedy)


def _against_devices(compiler: Version, found: dict[str, Finding]) -> Iterator[Finding]:
    targets = found["NVRTC"].facts["architectures"]
    for device in found.values():
        if (arch := device.facts.get("architecture")) and arch not in targets:
            summary = f"NVRTC {dotted(compiler)} cannot compile for {device.topic}, an sm_{arch}"
            if arch < min(targets):
                install = _install("nvidia-cuda-nvrtc", (12, 9))
                remedy = f"CUDA 12 has the older GPUs: run {install} and `pip uninstall nvidia-cuda-nvrtc`."
            else:
                is_for_cuda_12 = (version_of(found["driver"]) or compiler)[0] == 12
                remedy = f"Run `pip install --upgrade nvidia-cuda-nvrtc{'-cu12' * is_for_cuda_12}`."
            yield Finding("versions", "fault", summary, remedy)


def _mismatches(found: dict[str, Finding]) -> Iterator[Finding]:
    driver, compiler, linker = (version_of(found[topic]) for topic in ("driver", "NVRTC", "nvJitLink"))
    if driver and found["driver"].facts["origin"] != "Cupric":
        yield from _against_driver(driver, found)
    if compiler and linker and compiler > linker:
        summary = f"nvJitLink {dotted(linker)} cannot link what NVRTC {dotted(compiler)} compiles"
        yield Finding("versions", "warning", summary, f"Run {_install('nvidia-nvjitlink', compiler)}.")
    if compiler:
        yield from _against_devices(compiler, found)


def versions(found: dict[str, Finding]) -> list[Finding]:
    return list(_mismatches(found)) or [Finding("versions", "ok", "no mismatch among what was found")]
