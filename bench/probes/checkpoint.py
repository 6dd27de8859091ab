"""checkpoint.py FILE LOADER...: the GB/s at which each loads a cached checkpoint onto the GPU."""

import gc
import os
import runpy
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

example = runpy.run_path(str(Path(__file__).parents[2] / "examples/load_safetensors.py"))
path, *measures = sys.argv[1:]
entries, fd = example["read_header"](path), os.open(path, os.O_RDONLY)


def loader(name: str) -> Callable[[], Any]:
    if name == "cupric":
        return lambda: example["load_file"](path, "cuda:0")
    if name == "safetensors":
        from safetensors.torch import load_file

        return lambda: load_file(path, "cuda:0")
    if name.startswith("fastsafetensors"):
        from fastsafetensors import fastsafe_open

        def load_fast() -> Any:
            with fastsafe_open(path, device="cuda:0", nogds=name.endswith(".nogds")) as file:
                return {entry.name: file.get_tensor(entry.name) for entry in entries}

        return load_fast
    from instanttensor import BackendPolicy, safe_open

    def load_instant() -> Any:
        backend = BackendPolicy.BUFFERED if name.endswith(".buffered") else None
        with safe_open(path, framework="pt", device=0, backend=backend) as file:
            return dict(file.tensors())

    return load_instant


def plain_read(entry: Any) -> Any:
    data = torch.empty(entry.size, dtype=torch.uint8)
    os.preadv(fd, [data.numpy()], entry.offset)
    return data.cuda()


def timed(load: Callable[[], Any]) -> float:
    # Free the last load's tensors, so that each load's time includes allocating device memory.
    gc.collect(0)
    torch.cuda.empty_cache()
    start = time.perf_counter()
    tensors = load()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    for entry, data in zip(entries, expected, strict=True):
        found = tensors[entry.name].view(torch.uint8).flatten()
        if not torch.equal(found, data):
            sys.exit(f"tensor {entry.name} is wrong")
        found.zero_()  # or the next load could find the right bytes already there
    torch.cuda.synchronize()
    return seconds


torch.cuda.init()
with ThreadPoolExecutor(8) as pool:
    expected = list(pool.map(plain_read, entries))
print("ready", flush=True)
for measure in measures:
    try:
        load = loader(measure)
        print(measure, os.path.getsize(path) / min(timed(load), timed(load)) / 1e9, flush=True)
    except Exception as error:
        print(measure, "failed:", repr(error), flush=True)
