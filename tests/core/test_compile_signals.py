"""A process's first compilation leaves its signals alone. test_signals.c has more."""

import pytest

from tests.support import output_of, python

START = """
        import ctypes, signal, threading, time
        from cupric.bindings import nvrtc
        from cupric.core import Program
        def program_of(source):
            return Program(source, "c++", {"arch": "sm_90"})
"""
CALLS = {"core": 'program.compile("ptx")', "bindings": "nvrtc.nvrtcCompileProgram(program.handle, 0, [])"}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_programs_handler_stays_in_force(call, name):
    code = f"""
        program, handled, is_done = program_of("__global__ void k() {{}}"), set(), threading.Event()
        signal.signal(signal.{name}, lambda number, frame: handled.add(signal.Signals(number).name))
        def send():
            signal.raise_signal(signal.{name})
            while not is_done.wait(0.0001):
                signal.raise_signal(signal.{name})
        (sender := threading.Thread(target=send)).start()
        try:
            {CALLS[call]}
        finally:
            is_done.set()
            sender.join()
        print(*handled)
    """
    assert output_of(python(START + code)) == name


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("source", ["", "junk"], ids=["good", "bad"])
def test_ctrl_c_raises_whether_the_compilation_fails_or_not(call, source):
    code = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        program = program_of({source!r})
        # As it goes, NVRTC calls the C library's raise() with the signal's number.
        send = ctypes.cast(getattr(ctypes.CDLL(None), "raise"), ctypes.c_void_p).value
        assert nvrtc.nvrtcSetFlowCallback(program.handle, send, int(signal.SIGINT)) == (0,)
        try:
            {CALLS[call]}
            time.sleep(1)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output_of(python(START + code)) == "interrupted"
