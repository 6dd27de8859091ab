"""CUPRIC_CUFILE, against a small stand-in for a later release of NVIDIA's library."""

import os

import pytest

from tests.support import CUPRIC, build_library, hide_libraries, output_of, python, run

SOURCE = """
    #include <errno.h>
    typedef struct { int err, cu_err; } result;
    typedef unsigned long word;
    static result fill(word *to, int count) {
        for (int i = 0; i < count; i++) to[i] = i;
        return (result){0};
    }
    long cuFileUseCount(void) { return MARK; }
    result cuFileGetVersion(int *version) { *version = cuFileUseCount(); return (result){0}; }
    result cuFileDriverOpen(void) { return (result){5011, 2}; }
    long cuFileRead(void) { errno = EIO; return -1; }
    /* 14 more words at level 1, 2 more at level 2, and one more for each GPU. */
    result cuFileGetStatsL1(word *to) { return fill(to, 78); }
    result cuFileGetStatsL2(word *to) { return fill(to, 144); }
    result cuFileGetStatsL3(word *to) { return fill(to, 145 + 16 * 32); }
    result cuFileDriverGetProperties(word *to) { return fill(to, 20); }
"""
PRINT_VERSION = "from cupric.bindings import cufile; print(cufile.get_version())"


def fake(folder, mark):
    return build_library(folder / "libcufile.so.0", SOURCE, f"-DMARK={mark}")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    fake(site / "nvidia/cu13/lib", 1300)
    return site


@pytest.fixture
def vendor(wheel):
    """The variables under which the wheel is found, and chosen."""
    path = os.pathsep.join(filter(None, [str(wheel), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "CUPRIC_CUFILE": "vendor", "LD_PRELOAD": None}


@pytest.fixture(scope="module")
def ours():
    return output_of([*CUPRIC, "path", "cufile"])


@pytest.mark.parametrize(("choice", "version"), [("vendor", "1300"), ("builtin", "1170"), (None, "1170")])
def test_choice_holds_for_the_bindings_and_for_cupric_run(choice, version, vendor):
    variables = vendor | {"CUPRIC_CUFILE": choice, "CUPRIC_DEVICE": "cpu"}
    assert output_of(python(PRINT_VERSION), **variables) == version
    preloaded = run([*CUPRIC, "run", "printenv", "LD_PRELOAD"], **variables).stdout
    assert ("libcufile" in preloaded) == (choice != "vendor")


def test_unknown_choice():
    for command in (python(PRINT_VERSION), [*CUPRIC, "run", "true"]):
        done = run(command, CUPRIC_CUFILE="nvidia")
        assert done.returncode == 1
        assert 'CUPRIC_CUFILE is "nvidia"; it must be auto, builtin or vendor' in done.stderr


@pytest.mark.no_sanitizer(reason="sanitizers refuse RTLD_DEEPBIND")
def test_our_preloaded_library_serves_neither_the_bindings_nor_the_vendors_own_calls(vendor, ours):
    assert output_of(python(PRINT_VERSION), **vendor | {"LD_PRELOAD": ours}) == "1300"


@pytest.mark.no_sanitizer(reason="sanitizers refuse RTLD_DEEPBIND")
def test_symbols_in_the_process_come_first(vendor, ours, tmp_path):
    loaded = fake(tmp_path, 1400)
    tracer = build_library(tmp_path / "tracer.so", "long cuFileGetVersion(int *v) { *v = 1500; return 0; }")
    for preload, version in ((loaded, "1400"), (tracer, "1500"), (f"{ours}:{tracer}", "1500")):
        assert output_of(python(PRINT_VERSION), **vendor | {"LD_PRELOAD": preload}) == version
    program = python(f"import ctypes; ctypes.CDLL({str(loaded)!r}); {PRINT_VERSION}")
    assert output_of(program, **vendor) == "1400"


def test_never_falls_back_on_ours(ours, tmp_path):
    (tmp_path / "lib").symlink_to(os.path.dirname(ours))
    preload = f"{hide_libraries(tmp_path, 'libcufile.so')}:{tmp_path}/lib/libcufile.so.0"
    done = run(python(PRINT_VERSION), CUPRIC_CUFILE="vendor", LD_PRELOAD=preload)
    assert "DynamicLibNotFoundError: cannot load libcufile.so.0" in done.stderr


def test_addresses_and_errors(vendor, wheel):
    program = """
        import ctypes, pytest
        from cupric.bindings import cufile
        from cupric.bindings._internal import cufile as inner, utils
        library = ctypes.CDLL(PATH)
        address = ctypes.cast(library.cuFileRead, ctypes.c_void_p).value
        assert inner._inspect_function_pointer("__cuFileRead") == address
        addresses = inner._inspect_function_pointers()
        assert (addresses["__cuFileWrite"], len(addresses)) == (0, 43)
        assert issubclass(utils.NotSupportedError, RuntimeError)
        pytest.raises(KeyError, inner._inspect_function_pointer, "cuFileRead")
        pytest.raises(utils.FunctionNotFoundError, cufile.stats_start).match("cuFileStatsStart")
        print(pytest.raises(cufile.cuFileError, cufile.driver_open).value)
        print(pytest.raises(cufile.cuFileError, cufile.read, 1, 1, 1, 0, 0).value)
    """.replace("PATH", repr(str(wheel / "nvidia/cu13/lib/libcufile.so.0")))
    assert output_of(python(program), **vendor).splitlines() == [
        "CUDA_DRIVER_ERROR (5011): a call of the CUDA driver failed; CUDA_ERROR_OUT_OF_MEMORY (2)",
        "SYSTEM_ERROR (5): Input/output error",
    ]


def test_larger_structs_are_cut_to_ours(vendor):
    program = """
        import ctypes
        from cupric.bindings import cufile
        first = [*range(64)]
        second = [*first, *range(78, 142)]
        third = [*second, 144, *(145 + 32 * gpu + at for gpu in range(16) for at in range(31))]
        for function, expected in (
            (cufile.get_stats_l1, first),
            (cufile.get_stats_l2, second),
            (cufile.get_stats_l3, third),
            (cufile.driver_get_properties, [*range(7)]),
        ):
            words = (ctypes.c_long * 1000)(*[-1] * 1000)
            function(ctypes.addressof(words))
            print(list(words) == expected + [-1] * (1000 - len(expected)))
    """
    assert output_of(python(program), **vendor).split() == ["True"] * 4
