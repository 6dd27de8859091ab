"""Which thread makes the calls on a linker, as a stand-in for nvJitLink sees it."""

import textwrap

import pytest

from tests.support import build_library, output_of, python

# A handle points to the id of the thread that created it. A call from any other thread fails.
LINKER = """
    #define _GNU_SOURCE
    #include <stdlib.h>
    #include <unistd.h>
    static int check(int *linker) { return *linker == gettid() ? 0 : 6; }
    int nvJitLinkCreate(int **linker) { *linker = malloc(sizeof(int)); **linker = gettid(); return 0; }
    int nvJitLinkAddFile(int *linker) { return check(linker); }
    int nvJitLinkComplete(int *linker) { return check(linker); }
    int nvJitLinkDestroy(int **linker) { int result = check(*linker); free(*linker); return result; }
"""

PROLOGUE = """
    import ctypes, os, threading
    from concurrent.futures import ThreadPoolExecutor
    from cupric.bindings import nvjitlink

    def create():
        return nvjitlink.create(0, [])

    def thread_of(linker):
        return ctypes.c_int.from_address(linker).value

    def finish(linker):
        thread = thread_of(linker)
        nvjitlink.add_file(linker, nvjitlink.InputType.PTX, "a.ptx")
        nvjitlink.complete(linker)
        nvjitlink.destroy(linker)
        return thread
"""


@pytest.fixture
def run_with_linker(tmp_path):
    library = build_library(tmp_path / "libnvJitLink.so.13", LINKER)

    def run(code):
        program = textwrap.dedent(PROLOGUE) + textwrap.dedent(code)
        return output_of(python(program), CUPRIC_NVJITLINK_LIBRARY=library)

    return run


def test_many_linkers_share_a_few_threads_and_each_keeps_its_own(run_with_linker):
    threads = run_with_linker("""
        with ThreadPoolExecutor(8) as pool:
            linkers = [each.result() for each in [pool.submit(create) for _ in range(200)]]
            print(len(set(pool.map(finish, linkers))))
    """)
    assert 1 <= int(threads) <= 16


def test_threads_are_reused_between_linkers(run_with_linker):
    """nvJitLink leaks memory for each thread that calls it."""
    assert int(run_with_linker("print(len({finish(create()) for _ in range(1000)}))")) < 50


def test_child_of_a_fork_gets_threads_of_its_own(run_with_linker):
    status = run_with_linker("""
        linker = create()
        if os.fork() == 0:
            os._exit(finish(create()) in (thread_of(linker), threading.get_native_id()))
        print(os.wait()[1])
        finish(linker)
    """)
    assert status == "0"
