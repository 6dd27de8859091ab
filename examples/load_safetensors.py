"""Loads a safetensors checkpoint into PyTorch tensors through cupric.io, and lists them.

The file is an 8-byte length, a JSON header of that length, and the tensors' bytes. Nothing in it is trusted.
"""

import argparse
import json
import os
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

from cupric import io

HEADER_LIMIT = 100_000_000  # the format's own limit
ALIGNMENT = 256  # what kernels may expect of an allocation

# The format's name for a type: PyTorch's name, and the bytes of an element.
TYPES = {
    "BOOL": ("bool", 1),
    **{f"U{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"I{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    "BF16": ("bfloat16", 2),
    "F8_E4M3": ("float8_e4m3fn", 1),
    "F8_E5M2": ("float8_e5m2", 1),
    "F8_E8M0": ("float8_e8m0fnu", 1),
    "C64": ("complex64", 8),
}


class Entry(NamedTuple):
    offset: int  # in the file
    size: int
    name: str
    dtype: str
    shape: list[int]


def brief(value: object) -> str:
    """A value from the file, escaped and shortened for an error message."""
    text = ascii(value)
    return text if len(text) <= 80 else text[:77] + "..."


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{brief(key)} appears twice")
        fields[key] = value
    return fields


def is_counts(value: object) -> bool:
    return isinstance(value, list) and all(type(item) is int and 0 <= item < 2**63 for item in value)


def parse_entry(name: str, fields: Any, data_start: int) -> Entry:
    def refusal(flaw: str) -> ValueError:
        return ValueError(f"tensor {brief(name)} {flaw}")

    if not isinstance(fields, dict) or not fields.keys() >= {"dtype", "shape", "data_offsets"}:
        raise refusal("needs a dtype, a shape and data_offsets")
    dtype, shape, offsets = fields["dtype"], fields["shape"], fields["data_offsets"]
    if not isinstance(dtype, str) or dtype not in TYPES:
        raise refusal(f"has the unsupported dtype {brief(dtype)}")
    if not is_counts(shape):
        raise refusal(f"has the invalid shape {brief(shape)}")
    if not is_counts(offsets) or len(offsets) != 2 or offsets[0] > offsets[1]:
        raise refusal(f"has the invalid data_offsets {brief(offsets)}")
    span = TYPES[dtype][1]
    for extent in shape:
        span *= extent or 1  # an empty tensor's strides must fit too
        if span >= 2**63:
            raise refusal(f"has the impossibly large shape {brief(shape)}")
    needed, size = span if all(shape) else 0, offsets[1] - offsets[0]
    if size != needed:
        raise refusal(f"has {size} bytes, but its shape needs {needed}")
    return Entry(data_start + offsets[0], size, name, dtype, shape)


def read_header(path: str) -> list[Entry]:
    """The tensors in the file's order. They are known to fill the rest of it, with no gap or overlap."""
    file_size, prefix = os.stat(path).st_size, bytearray(8)
    try:
        io.read(path, prefix)
    except EOFError:
        raise ValueError("it is too short to be a checkpoint") from None
    length = int.from_bytes(prefix, "little")
    if length > (most := min(file_size - 8, HEADER_LIMIT)):
        raise ValueError(f"the header claims {length} bytes, but can have at most {most}")
    io.read(path, text := bytearray(length), offset=8)
    try:
        header = json.loads(text.decode(), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the header is not valid JSON: {error}") from None
    if not isinstance(header, dict):
        raise ValueError("the header is not a JSON object")
    header.pop("__metadata__", None)

    end = 8 + length
    entries = sorted(parse_entry(name, fields, end) for name, fields in header.items())
    for entry in entries:
        if entry.offset != end:
            flaw = "overlaps another" if entry.offset < end else "follows a gap"
            raise ValueError(f"tensor {brief(entry.name)} {flaw}")
        end += entry.size
    if end != file_size:
        raise ValueError(f"the header describes {end} bytes, but the file has {file_size}")
    return entries


def room_for(entries: list[Entry]) -> int:
    return sum(entry.size + -entry.size % ALIGNMENT for entry in entries)


def read_tensors(path: str, entries: list[Entry], memory: Any) -> list[Any]:
    """Reads into an array of room_for(entries) bytes, and returns an aligned slice of it for each entry."""
    slices, ranges, starts, at = [], [], [], 0
    # Tensors that need no padding between them are one range, which the engine spreads over its threads.
    is_joined = False
    for entry in entries:
        if not is_joined:
            ranges.append([entry.offset, 0])
            starts.append(at)
        ranges[-1][1] += entry.size
        slices.append(slice(at, at + entry.size))
        at += room_for([entry])
        is_joined = entry.size % ALIGNMENT == 0
    parts = [memory[start : start + size] for start, (_, size) in zip(starts, ranges, strict=True)]
    if at:
        io.read(path, parts, ranges=[(offset, size) for offset, size in ranges])
    return [memory[each] for each in slices]


def load_file(path: str, device: str = "cuda") -> dict[str, Any]:
    """The checkpoint's tensors by name. They share one allocation, which lasts as long as any of them."""
    entries = read_header(path)
    import torch

    memory = torch.empty(room_for(entries), dtype=torch.uint8, device=device)
    return {
        entry.name: data.view(getattr(torch, TYPES[entry.dtype][0])).view(entry.shape)
        for entry, data in zip(entries, read_tensors(path, entries, memory), strict=True)
    }


def run(path: str, device: str, only_lists: bool) -> None:
    entries = read_header(path)
    for entry in entries:
        print(f"{entry.name!a} {entry.dtype} {entry.shape}")
    summary = f"{len(entries)} tensors, {sum(entry.size for entry in entries)} bytes"
    if not only_lists:
        import torch

        torch.empty(1, device=device)  # starts the device, which is not timed
        start = time.perf_counter()
        load_file(path, device)
        summary += f", loaded in {(time.perf_counter() - start) * 1e3:.1f} ms"
    print(summary, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--device", default="cuda", help="PyTorch's name for it; by default cuda")
    parser.add_argument("--list", action="store_true", help="only check and list; this needs no PyTorch")
    arguments = parser.parse_args()
    name = arguments.file if arguments.file.isprintable() else ascii(arguments.file)
    try:
        run(arguments.file, arguments.device, arguments.list)
    except KeyboardInterrupt:
        sys.exit(130)
    except ImportError as error:
        sys.exit(f"load_safetensors: loading needs PyTorch ({error}); --list does not")
    except Exception as error:
        with suppress(OSError, AttributeError):
            sys.stdout.close()  # otherwise a failed write to stdout is reported again at exit
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        sys.exit(f"load_safetensors: {name}: {(reason or type(error).__name__).splitlines()[0]}")


if __name__ == "__main__":
    main()
