"""Both histogram examples, run as a user runs them."""

import ast
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

from tests.support import CUPRIC, ROOT, hide_libraries, output_of, run

pytestmark = [pytest.mark.compiles, pytest.mark.uninstrumented]

CHUNK = 256 << 20


@pytest.fixture(params=["python", "c"])
def histogram(request, programs):
    if request.param == "c":
        return [programs / "histogram"]
    return [*CUPRIC, "run", sys.executable, ROOT / "examples/histogram.py"]


@pytest.fixture
def sample(tmp_path):
    path = tmp_path / "sample"
    path.write_bytes(b"precious")
    return path


def random_bytes(size):
    rng = np.random.default_rng(size)
    return np.minimum(rng.integers(0, 256, size, np.uint8), rng.integers(0, 256, size, np.uint8))


def refusal(done):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("histogram: ")
    return line


@pytest.mark.parametrize("size", [0, 1, 4097, 50_000_001])
def test_counts_agree_with_numpy(histogram, size, tmp_path, device):
    data = random_bytes(size)
    data.tofile(tmp_path / "in")
    (tmp_path / "out").write_bytes(b"x" * 5000)
    done = run([*histogram, tmp_path / "in", tmp_path / "out"])
    assert (done.returncode, done.stderr) == (0, "")
    expected = np.bincount(data, minlength=256)
    assert np.fromfile(tmp_path / "out", "<u8").tolist() == expected.tolist()

    first, second, *chart = done.stdout.splitlines()
    assert first == f"device: {device.name}"
    assert second.startswith(f"read:   {size} bytes at ")
    assert [int(row.split()[-1]) for row in chart] == expected.reshape(16, 16).sum(axis=1).tolist()
    assert max(row.count("#") for row in chart) == (50 if size else 0)


@pytest.mark.parametrize("size", [CHUNK, CHUNK + 3000])
def test_file_of_several_chunks(histogram, size, tmp_path):
    data = random_bytes(5000)
    with open(tmp_path / "in", "wb") as file:
        for offset in (0, size - len(data)):
            file.seek(offset)
            file.write(data.tobytes())
    output_of([*histogram, tmp_path / "in", tmp_path / "out"])
    expected = 2 * np.bincount(data, minlength=256)
    expected[0] += size - 2 * len(data)
    assert np.fromfile(tmp_path / "out", "<u8").tolist() == expected.tolist()


def test_file_that_misreports_its_size(histogram):
    with open("/proc/version", "rb") as file:
        assert f"read:   {len(file.read())} bytes" in output_of([*histogram, "/proc/version"])


def test_progress_on_a_terminal(histogram, tmp_path):
    (tmp_path / "in").write_bytes(bytes(3_000_000))
    screen, terminal = pty.openpty()
    subprocess.run([*histogram, tmp_path / "in"], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    assert b"3 of 3 MB" in shown
    assert shown.endswith(b"\r\033[K")


def test_bad_files(histogram, tmp_path, sample):
    os.mkfifo(tmp_path / "pipe")
    os.link(sample, tmp_path / "link")
    for arguments, cause in [
        (["missing"], "missing: No such file or directory"),
        (["."], ".: Is a directory"),
        (["pipe"], "pipe: not a regular file or a block device"),
        (["sample", "nowhere/out"], "nowhere/out: No such file or directory"),
        (["sample", "."], ".: Is a directory"),
        (["sample", "link"], "link: OUT would overwrite FILE"),
        (["missing", "sample"], "missing: No such file or directory"),
    ]:
        assert refusal(run([*histogram, *arguments], cwd=tmp_path)) == f"histogram: {cause}"
    assert sample.read_bytes() == b"precious"


def test_out_that_cannot_take_the_counts(histogram, tmp_path, sample):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
    line = refusal(run([*limited, *histogram, sample, tmp_path / "out"]))
    assert "File too large" in line
    assert str(tmp_path / "out") in line


def test_output_that_cannot_be_written(histogram, sample):
    done = run(["sh", "-c", 'exec "$@" >/dev/full', "sh", *histogram, sample], PYTHONUNBUFFERED=None)
    assert "No space left on device" in refusal(done)


def test_closed_error_stream(histogram, sample):
    assert "read:   8 bytes" in output_of(["sh", "-c", 'exec "$@" 2>&-', "sh", *histogram, sample])


def test_no_driver(histogram, tmp_path, sample):
    hidden = hide_libraries(tmp_path, "libcuda.so")
    line = refusal(run([*histogram, sample, tmp_path / "out"], CUPRIC_DEVICE=None, LD_PRELOAD=hidden))
    assert "libcuda.so.1" in line
    assert "CUPRIC_DEVICE=cpu" in line
    assert not (tmp_path / "out").exists()


def test_no_nvrtc(histogram, tmp_path, sample):
    line = refusal(run([*histogram, sample], LD_PRELOAD=hide_libraries(tmp_path, "libnvrtc")))
    assert "cannot load NVRTC" in line
    assert "pip install" in line


def test_usage(histogram):
    done = run(histogram)
    assert done.returncode == 2
    assert "FILE [OUT]" in done.stderr


def test_python_example_needs_only_nvidias_names():
    nodes = list(ast.walk(ast.parse((ROOT / "examples/histogram.py").read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name for name in modules if name.split(".")[0] not in sys.stdlib_module_names} == {
        "cuda.bindings",
        "cuda.core",
    }
