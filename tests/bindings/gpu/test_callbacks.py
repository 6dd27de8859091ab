"""Callbacks from a real driver's threads."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.support import build_library, ok

pytestmark = pytest.mark.gpu

SOURCE = """
int PyGILState_Check(void);
/* Each counts its runs, and those that had the GIL. */
static void note(int *counts) { counts[0]++, counts[1] += PyGILState_Check(); }
void host(void *counts) { note(counts); }
void callback(void *stream, int status, void *counts) { if (stream && !status) note(counts); }
void logged(void *counts, int level, char *message, unsigned long length) { if (length) note(counts); }
void notified(void *info, void *counts, void *handle) { note(counts); }
"""


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    library = ctypes.CDLL(str(build_library(tmp_path_factory.mktemp("callbacks") / "callbacks.so", SOURCE)))
    return {
        name: ctypes.cast(library[name], ctypes.c_void_p).value
        for name in ("host", "callback", "logged", "notified")
    }


@pytest.fixture
def counts():
    return (ctypes.c_int * 2)()


def test_stream_callbacks_hold_the_gil(api, stream, functions, counts):
    for _ in range(100):
        ok(api.StreamAddCallback(stream.handle, functions["callback"], counts, 0))
        ok(api.LaunchHostFunc(stream.handle, functions["host"], counts))
    stream.sync()
    assert list(counts) == [200, 200]


def test_captured_host_function_runs_at_every_launch(api, stream, functions, counts):
    ok(api.StreamBeginCapture(stream.handle, 0))
    ok(api.LaunchHostFunc(stream.handle, functions["host"], counts))
    graph = ok(api.StreamEndCapture(stream.handle))
    executable = ok(api.GraphInstantiate(graph, 0))
    for _ in range(5):
        ok(api.GraphLaunch(executable, stream.handle))
        stream.sync()
    assert list(counts) == [5, 5]
    ok(api.GraphExecDestroy(executable))
    ok(api.GraphDestroy(graph))


def test_python_function_through_ctypes(stream):
    seen = []
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(seen.append)
    ok(driver.cuLaunchHostFunc(stream.handle, driver.CUhostFn(_ptr=ctypes.addressof(function)), 42))
    stream.sync()
    assert seen == [42]


def test_log_callback(device, functions, counts):
    handle = ok(driver.cuLogsRegisterCallback(functions["logged"], counts))
    assert driver.cuDeviceGet(999)[0] != 0
    ok(driver.cuLogsUnregisterCallback(handle))
    runs = counts[0]
    assert driver.cuDeviceGet(999)[0] != 0
    assert runs > 0
    assert list(counts) == [runs, runs]


def test_notification_is_registered_or_refused_as_unsupported(api, functions, counts):
    # No program can make the driver send one.
    status, handle = api.DeviceRegisterAsyncNotification(0, functions["notified"], counts)
    if status == driver.CUresult.CUDA_ERROR_NOT_SUPPORTED:
        assert handle is None
    else:
        assert (status, bool(int(handle))) == (0, True)
        ok(api.DeviceUnregisterAsyncNotification(0, handle))
