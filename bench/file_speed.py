"""Files to and from the device: Cupric beside other libraries, and beside the machine's limits."""

import json
import os
import sys
from pathlib import Path

from contestant import Contestant
from cupric.core import Device
from race import PROBES, Race, Row, medians, output_of
from scratch_file import scratch_file

# For each measure of bench/files.c, its row.
ROWS = {
    "open": ("open to first read", "µs"),
    "first": ("first whole read", "GB/s"),
    "cached": ("whole read", "GB/s"),
    "stream": ("whole read on a stream", "GB/s"),
    "4KiB": ("4 KiB read", "µs"),
    "64KiB": ("64 KiB read", "µs"),
    "1MiB": ("1 MiB read", "µs"),
    "16MiB": ("16 MiB read", "µs"),
    "batch": ("batch of 128 reads of 64 KiB", "µs"),
    "cores": ("cores kept busy by a whole read", "cores"),
    "cold": ("cold read", "GB/s"),
    "cold.reader": ("cold read by a user who may only read", "GB/s"),
    "write": ("write and fsync", "GB/s"),
}

# Settings for NVIDIA's library: more threads than its defaults, and a lower size at which it uses them.
TUNED = {
    "execution": {
        "parallel_io": True,
        "max_io_threads": 16,
        "max_request_parallelism": 8,
        "min_io_threshold_size_kb": 1024,
    },
    "properties": {"allow_compat_mode": True},
}
LOADERS = {
    "safetensors": "safetensors",
    "fastsafetensors.nogds": "fastsafetensors, nogds",
    "instanttensor.buffered": "InstantTensor, buffered",
    "instanttensor": "InstantTensor",
    "fastsafetensors": "fastsafetensors",
}

Figures = dict[str, float]


def _can_run(race: Race, peer: str) -> bool:
    """Without NVIDIA's driver, its libcufile never returns from opening."""
    is_gpu = "CPU device" not in Device().name
    if not is_gpu:
        race.notes.append(f"{peer}: it needs a GPU")
    return is_gpu


def _cufile(race: Race, name: str, library: Path, launcher: tuple[str, ...]) -> Contestant:
    return Contestant(name, [*launcher, race.build / "bin/bench_files", library, scratch_file(race)])


def _ours(race: Race, measures: list[str], launcher: tuple[str, ...] = ()) -> Figures:
    ours = _cufile(race, "Cupric", race.build / "lib/libcufile.so.0", launcher)
    ours.variables = {"CUPRIC_CUFILE": "builtin"}
    figures = ours.figures(race, measures)
    if ours.failures:
        raise RuntimeError(f"Cupric has no figure for {', '.join(ours.failures)}")
    return figures


def _nvidia(
    race: Race, measures: list[str], launcher: tuple[str, ...] = (), tuned: bool = True
) -> dict[str, Figures]:
    if not _can_run(race, "NVIDIA"):
        return {}
    places = [Path(site, "nvidia/cu13/lib") for site in (str(race.peers), *sys.path)]
    places.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64"))
    library = next((found for place in places if (found := place / "libcufile.so.0").exists()), None)
    if not library:
        race.notes.append("NVIDIA: its libcufile is not installed")
        return {}
    (settings := race.scratch / "tuned.json").write_text(json.dumps(TUNED))
    variants: dict[str, dict[str, str]] = {"NVIDIA": {}}
    if tuned:
        variants["NVIDIA, tuned"] = {"CUFILE_ENV_PATH_JSON": str(settings)}
    results = {}
    for name, variables in variants.items():
        peer = _cufile(race, name, library.absolute(), launcher)
        peer.variables = variables
        results[name] = peer.figures(race, measures)
        if any(reason.endswith("error 5027") for reason in peer.failures.values()):
            race.notes.append(
                "NVIDIA's library needs a udev record for the disk: see docs/reference/performance.md"
            )
            break
    return results


def _python(race: Race, name: str, probe: str) -> Contestant:
    search = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(race.peers)]))
    return Contestant(
        name, [sys.executable, PROBES.absolute() / probe, scratch_file(race)], {"PYTHONPATH": search}
    )


def _kvikio(race: Race, measure: str, counts: list[int]) -> dict[str, Figures]:
    """Its own fallback, at the best of some numbers of threads."""
    if not _can_run(race, "kvikio"):
        return {}
    peer = _python(race, "kvikio", "kvikio_read.py")
    figures = peer.figures(race, [f"{measure}.{count}" for count in counts])
    if not figures:
        return {}
    best = max(figures, key=figures.__getitem__)
    return {f"kvikio, {best.partition('.')[2]} threads": {measure: figures[best]}}


def _rows(ours: Figures, peers: dict[str, Figures], suffix: str = "") -> list[Row]:
    rows = []
    for measure, (name, unit) in ROWS.items():
        if measure in ours:
            name += suffix
            against = [(theirs[measure], peer) for peer, theirs in peers.items() if measure in theirs]
            rows += [Row(name, unit, ours[measure], *each) for each in against] or [
                Row(name, unit, ours[measure])
            ]
    return rows


def cached(race: Race) -> list[Row]:
    """Reading a cached file into device memory"""
    measures = ["open", "first", "cached", "4KiB", "64KiB", "1MiB", "16MiB", "stream", "batch"]
    ours = _ours(race, ["bus", *measures])
    peers = {"the bus": {"cached": ours["bus"]}} | _nvidia(race, measures)
    return _rows(ours, peers | _kvikio(race, "cached", [4, 8, 16, 32]))


def checkpoint(race: Race) -> list[Row]:
    """Loading a cached checkpoint into PyTorch tensors"""
    if not _can_run(race, "PyTorch"):
        return []
    loaders = _python(race, "Loading", "checkpoint.py")
    figures = loaders.figures(race, ["cupric", *LOADERS])
    if "cupric" not in figures:
        if "No module named 'torch'" in loaders.failures["cupric"]:
            return []
        raise RuntimeError("Cupric did not load the checkpoint")
    name, ours = "load_safetensors.py", figures.pop("cupric")
    rows = [Row(name, "GB/s", ours, theirs, LOADERS[loader]) for loader, theirs in figures.items()]
    return rows or [Row(name, "GB/s", ours)]


def resources(race: Race) -> list[Row]:
    """What the file engine uses, and how it scales"""
    ours = _ours(race, ["tenth", "memory.tenth", "cached", "memory", "batch", "stream", "idle"])
    two_cores = ("taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])))
    confined = _ours(race, ["cached", "cores", "1MiB", "threads"], two_cores)
    return [
        Row("whole read", "GB/s", ours["cached"], ours["tenth"], "a tenth of the size"),
        Row("memory that it adds", "MB", ours["memory"], ours["memory.tenth"], "a tenth of the size"),
        Row("CPU use when idle", "% of a core", ours["idle"]),
        *_rows(confined, _nvidia(race, ["cached", "cores", "1MiB"], two_cores, tuned=False), " on two cores"),
        Row("threads started on two cores", "", confined["threads"]),
    ]


def small_files(race: Race) -> list[Row]:
    """Opening, registering, reading and closing a cached file of 4 KiB, into host memory"""
    library, count = race.build / "lib/libcufile.so.0", race.file_size >> 18
    command: list[str | Path] = [
        race.build / "bin/bench_small_files",
        library,
        race.scratch / "small",
        str(count),
    ]
    runs = [output_of(command) for _ in range(race.rounds)]
    ours, plain = (medians([{name: run[name][side] for name in run} for run in runs]) for side in (0, 1))
    return [Row(f"small file, {name}", "µs", ours[name], plain[name], "pread alone") for name in ours]


def disk(race: Race) -> list[Row]:
    """Between the disk and device memory"""
    as_reader = ["cold.reader"] if os.geteuid() == 0 else []
    if not as_reader:
        race.notes.append("Only root can measure a read by another user")
    ours = _ours(race, ["disk", "cold", "write", *as_reader])
    peers = {"the disk": {"cold": ours["disk"], "cold.reader": ours["disk"]}} | _nvidia(
        race, ["write", "cold"]
    )
    return _rows(ours, peers | _kvikio(race, "cold", [4, 16, 32]))


SECTIONS = (cached, checkpoint, resources, small_files, disk)
