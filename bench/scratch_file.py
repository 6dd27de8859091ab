"""The one file that every contestant reads: a checkpoint whose 64-bit words all differ."""

import json
import os
from itertools import cycle
from pathlib import Path

import numpy as np
from race import Race

ROW = 4096  # bytes
# The rows of a transformer layer's tensors: norms, attention, and the feed-forward matrices.
LAYER = [1, 2048, 512, 512, 2048, 1, 8192, 8192, 8192]
CHUNK = 64 << 20


def _header(file_size: int) -> bytes:
    # As in most real files, the tensors start on a multiple of 8 bytes and not on a block.
    start = round(file_size / CHUNK) * 1024 + 1032
    tensors: dict[str, object] = {}
    at, end, layer = 0, file_size - start, cycle(LAYER)
    while at < end:
        rows = min(next(layer), (end - at) // ROW)
        size, shape = (rows * ROW, [rows, ROW // 2]) if rows else (end - at, [(end - at) // 2])
        tensors[f"w{len(tensors)}"] = {"dtype": "BF16", "shape": shape, "data_offsets": [at, at + size]}
        at += size
    text = json.dumps(tensors).encode()
    assert len(text) <= start - 8
    return (start - 8).to_bytes(8, "little") + text.ljust(start - 8)


def scratch_file(race: Race) -> Path:
    path = race.scratch / "checkpoint.safetensors"
    if not path.exists():
        step = 0xD1342543DE82EF95
        words = np.arange(CHUNK // 8, dtype=np.uint64) * np.uint64(step)
        with open(unfinished := path.with_suffix(".part"), "wb") as file:
            for _ in range(race.file_size // CHUNK):
                file.write(words.data)
                words += np.uint64(step * len(words) % 2**64)
            file.seek(0)
            file.write(_header(race.file_size))
            file.flush()
            os.fdatasync(file.fileno())
        unfinished.chmod(0o644)
        unfinished.rename(path)
    return path
