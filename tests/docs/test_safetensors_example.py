"""examples/load_safetensors.py. Only its last step needs PyTorch, which is tried on a GPU."""

import json
import os
import runpy
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from tests.support import ROOT, output_of, python, run

pytestmark = pytest.mark.uninstrumented

EXAMPLE = ROOT / "examples/load_safetensors.py"
example = runpy.run_path(str(EXAMPLE))


def packed(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor(dtype="U8", shape=(4,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def test_tensors_arrive_whole_and_aligned(path):
    rng = np.random.default_rng(1)
    sizes = [3, 512, 0, 256, 8, 3_000_001, 1 << 20, 0]
    contents = {f"t{i}": rng.bytes(size) for i, size in enumerate(sizes)}
    header, at = {"__metadata__": {"format": "pt"}}, 0
    for name, data in contents.items():
        header = {name: tensor(shape=[len(data)], offsets=[at, at + len(data)])} | header
        at += len(data)
    path.write_bytes(packed(header, b"".join(contents.values())))

    entries = example["read_header"](str(path))
    memory = np.zeros(example["room_for"](entries), np.uint8)
    parts = example["read_tensors"](str(path), entries, memory)
    assert {entry.name: part.tobytes() for entry, part in zip(entries, parts, strict=True)} == contents
    assert {(part.ctypes.data - memory.ctypes.data) % 256 for part in parts if part.size} == {0}


@pytest.mark.parametrize("header", [{}, {"a": tensor(shape=[3, 0], offsets=[0, 0])}])
def test_a_checkpoint_may_have_no_bytes(path, header):
    path.write_bytes(packed(header))
    entries = example["read_header"](str(path))
    assert len(example["read_tensors"](str(path), entries, np.zeros(0, np.uint8))) == len(header)


FLAWED = [
    (b"", "too short"),
    (b"\xff" * 16, "claims 18446744073709551615 bytes, but can have at most 8"),
    (packed(b""), "not valid JSON"),
    (packed(b'{"\xff": 1}'), "not valid JSON"),
    (packed(b"[" * 200_000), "not valid JSON"),
    (packed(b'{"a": 1, "a": 2}'), "'a' appears twice"),
    (packed([]), "not a JSON object"),
    (packed({"a": 1}), "needs a dtype"),
    (packed({"a": {"dtype": "U8"}}), "needs a dtype"),
    (packed({"a": tensor(dtype="F4")}), "unsupported dtype 'F4'"),
    (packed({"a": tensor(dtype=[])}), "unsupported dtype"),
    *((packed({"a": tensor(shape=shape)}), "invalid shape") for shape in (4, [-4], [4.0], [True], [2**63])),
    (packed({"a": tensor(shape=[0, 2**62, 4], offsets=[0, 0])}), "impossibly large"),
    *((packed({"a": tensor(offsets=pair)}), "invalid data_offsets") for pair in ([0], [4, 0], [-4, 0], "04")),
    (packed({"a": tensor(dtype="F32")}, b"1234"), "has 4 bytes, but its shape needs 16"),
    (packed({"a": tensor(), "b": tensor(offsets=[2, 6])}, b"123456"), "'b' overlaps"),
    (packed({"a": tensor(offsets=[1, 5])}, b"12345"), "'a' follows a gap"),
    (packed({"a": tensor()}, b"123"), "but the file has"),
    (packed({"a": tensor()}, b"12345"), "but the file has"),
]


@pytest.mark.parametrize(("contents", "reason"), FLAWED, ids=range(len(FLAWED)))
def test_flawed_header(path, contents, reason):
    path.write_bytes(contents)
    with pytest.raises(ValueError, match=reason):
        example["read_header"](str(path))


def test_a_huge_header_is_not_read(path):
    path.write_bytes((1 << 32).to_bytes(8, "little"))
    os.truncate(path, 1 << 33)
    with pytest.raises(ValueError, match="at most 100000000"):
        example["read_header"](str(path))


def test_listing_shows_names_as_text(path):
    path.write_bytes(packed({"a\x1b[2J\n": tensor("F32", [], [0, 4])}, b"1234"))
    assert output_of([sys.executable, EXAMPLE, "--list", path]) == "'a\\x1b[2J\\n' F32 []\n1 tensors, 4 bytes"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "No such file"),
        (os.mkdir, "directory"),
        (os.mkfifo, "regular file"),
        (lambda path: path.write_bytes(packed({"\n" * 999: 1})), "needs a dtype"),
    ],
)
def test_bad_input_gets_one_line(path, make, reason):
    make(path)
    done = run([sys.executable, EXAMPLE, path])
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert line.startswith(f"load_safetensors: {path}: ") and reason in line and len(line) < 400


def test_without_pytorch(path, tmp_path):
    path.write_bytes(packed({}))
    (tmp_path / "torch.py").write_text("raise ImportError('none here')")
    done = run([sys.executable, EXAMPLE, path], PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    assert done.returncode == 1
    assert done.stderr == "load_safetensors: loading needs PyTorch (none here); --list does not\n"


if os.environ["CUPRIC_DEVICE"] == "gpu" and find_spec("torch") and find_spec("safetensors"):

    def test_every_type_agrees_with_safetensors(path):
        code = """
            import runpy, sys, torch
            from safetensors.torch import save_file

            example, path = runpy.run_path(sys.argv[1]), sys.argv[2]
            saved = {"scalar": torch.tensor(1.5), "empty": torch.empty(0, 3)}
            for name, (dtype, size) in example["TYPES"].items():
                data = torch.randint(2 if name == "BOOL" else 256, (3, 7 * size), dtype=torch.uint8)
                saved[name] = data.view(getattr(torch, dtype))
            save_file(saved, path)

            def facts(tensor):
                data = tensor.flatten().view(torch.uint8).tolist() if tensor.numel() else []
                return tensor.dtype, tensor.shape, data

            for device in ("cuda", "cpu"):
                loaded = example["load_file"](path, device)
                assert {tensor.device.type for tensor in loaded.values()} == {device}
                assert {n: facts(t) for n, t in loaded.items()} == {n: facts(t) for n, t in saved.items()}
            example["run"](path, "cuda", False)
        """
        assert "loaded in" in output_of([*python(code), EXAMPLE, path])
