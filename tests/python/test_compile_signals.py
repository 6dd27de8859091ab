"""A process's first compilation leaves its signals alone. tests/c/core_signals.c has more."""

import signal

import pytest
from support import python, run

# The header is a pipe, so the signal comes just as NVRTC has opened it.
START = """
        import contextlib, os, signal, threading
        from cupric.bindings import nvrtc
        from cupric.core import Program
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.mkfifo("pipe.h")
        SOURCE = b'#include "pipe.h"'

        def interrupt(number):
            with open("pipe.h", "w"):
                signal.raise_signal(number)
"""
COMPILE = {
    "core": 'Program(SOURCE, "c++", {"arch": "sm_90", "include_path": "."}).compile("ptx")',
    "bindings": 'nvrtc.nvrtcCompileProgram(nvrtc.nvrtcCreateProgram(SOURCE, b"a", 0, [], [])[1], 1, [b"-I."])',
}


@pytest.mark.parametrize("way", COMPILE)
@pytest.mark.parametrize(
    ("number", "expected"),
    [(signal.SIGINT, (0, "interrupted\n")), (signal.SIGTERM, (-signal.SIGTERM, ""))],
    ids=["SIGINT", "SIGTERM"],
)
def test_signal_during_the_first_compilation(way, number, expected, tmp_path):
    code = f"""
        sender = threading.Thread(target=interrupt, args=[{number:d}], daemon=True)
        sender.start()
        try:
            with contextlib.suppress(Exception):  # it then refuses the pipe
                {COMPILE[way]}
            sender.join(5)
        except KeyboardInterrupt:
            print("interrupted")
    """
    done = run(python(START + code), cwd=tmp_path)
    assert (done.returncode, done.stdout) == expected, done.stderr
