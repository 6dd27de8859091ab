"""cuFile's parameters, from the API, the environment and cufile.json."""

import codecs
import ctypes
import json
import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from cuda.bindings import cufile

from tests.support import CUPRIC, ROOT, build_library, output_of, python, run

Size, Bool, String = cufile.SizeTConfigParameter, cufile.BoolConfigParameter, cufile.StringConfigParameter
FILE = """{
    "logging": {"level": "INFO", "dir": "/nowhere/caf\u00e9 // \U0001f600"},
    "properties": {
        "io_batchsize": 77,
        "use_poll_mode": true,
        "posix_pool_slab_size_kb": [8, 64],
        "posix_pool_slab_count": [2, 3]
    }
}
"""


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("CUFILE_")]:
        monkeypatch.delenv(name)
    path = tmp_path / "cufile.json"
    path.touch()
    monkeypatch.setenv("CUFILE_ENV_PATH_JSON", str(path))
    assert cufile.use_count() == 0
    yield path
    monkeypatch.undo()
    with opened():  # which uses up whatever is staged
        pass


@contextmanager
def opened():
    cufile.driver_open()
    try:
        yield
    finally:
        cufile.driver_close()


@contextmanager
def refused(status, text):
    with pytest.raises(cufile.cuFileError, match=re.escape(text)) as caught:
        yield
    assert caught.value.status == getattr(cufile.OpError, status)


def set_string(parameter, text):
    buffer = ctypes.create_string_buffer(os.fsencode(text))
    cufile.set_parameter_string(parameter, ctypes.addressof(buffer))


def get_slabs(length):
    arrays = [(ctypes.c_size_t * length)() for _ in range(2)]
    cufile.get_parameter_posix_pool_slab_array(*map(ctypes.addressof, arrays), length)
    return [list(array) for array in arrays]


def get(parameter):
    if isinstance(parameter, String):
        return cufile.get_parameter_string(parameter, 4096)
    return (cufile.get_parameter_bool if isinstance(parameter, Bool) else cufile.get_parameter_size_t)(
        parameter
    )


@pytest.mark.parametrize("parameter", Size, ids=lambda parameter: parameter.name)
def test_sizes_keep_to_their_range(parameter):
    least, most = cufile.get_parameter_min_max_value(parameter)
    initial = get(parameter)
    assert least <= initial <= most
    for value in {least - 1, most + 1} - {-1, 2**64}:
        with refused("INVALID_VALUE", f"must be from {least} to {most}, not {value}"):
            cufile.set_parameter_size_t(parameter, value)
    for value in (least, most):
        cufile.set_parameter_size_t(parameter, value)
        with opened():
            assert get(parameter) == value
            with refused("DRIVER_ALREADY_OPEN", "only while the driver is closed"):
                cufile.set_parameter_size_t(parameter, value)
        assert get(parameter) == initial


def manual_rows():
    """The manual's tables give each parameter's key, variable and default."""
    rows = re.findall(
        r"^\| `(\w+)` \| `([\w.]+)` \| (?:`(\w+)`)? ?\| (.*?) ?\|",
        (ROOT / "docs/reference/cufile-settings.md").read_text(),
        re.M,
    )
    return {name: rest for name, *rest in rows}


@pytest.mark.parametrize("parameter", [*Size, *Bool, *String], ids=lambda parameter: parameter.name)
def test_each_source_is_as_the_manual_says(parameter, settings_file, monkeypatch, tmp_path):
    key, variable, default = manual_rows()[parameter.name]
    initial = get(parameter)
    assert str(initial).lower() == default.lower()
    monkeypatch.chdir(tmp_path)
    other = (
        "WARN"
        if isinstance(parameter, String)
        else not initial
        if isinstance(parameter, Bool)
        else initial + 1
    )
    if isinstance(parameter, Size) and other > cufile.get_parameter_min_max_value(parameter)[1]:
        other = initial - 1
    section, name = key.split(".")
    settings_file.write_text(json.dumps({section: {name: other}}))
    with opened():
        assert get(parameter) == other
    settings_file.write_text("{}")
    if variable:
        monkeypatch.setenv(variable, str(other))
        with opened():
            assert get(parameter) == other


def test_api_beats_environment_beats_file(settings_file, monkeypatch):
    settings_file.write_text('{"profile": {"cufile_stats": 1}}')
    monkeypatch.setenv("CUFILE_STATS_LEVEL", "2")
    cufile.set_stats_level(0)
    for expected in (0, 2):
        with opened():
            assert cufile.get_stats_level() == expected
    monkeypatch.setenv("CUFILE_STATS_LEVEL", "high")
    with refused("DRIVER_INVALID_PROPS", "CUFILE_STATS_LEVEL: profile.cufile_stats must be a whole number"):
        cufile.driver_open()


def test_strings_and_slabs():
    set_string(String.LOG_DIR, "/nowhere/\udcff")
    assert get(String.LOG_DIR) == "/nowhere/\udcff"
    with refused("INVALID_VALUE", "needs 11 bytes, but len is 10"):
        cufile.get_parameter_string(String.LOG_DIR, len=10)
    with refused("INVALID_VALUE", 'not "LOUD"'):
        set_string(String.LOGGING_LEVEL, "LOUD")
    arrays = [(ctypes.c_size_t * 2)(*values) for values in ([4, 2**30], [9, 8])]
    cufile.set_parameter_posix_pool_slab_array(*map(ctypes.addressof, arrays), 2)
    with opened():
        assert get_slabs(2) == [[4, 2**30], [9, 8]]
        with refused("INVALID_VALUE", "there are 2 slab sizes"):
            get_slabs(3)


def test_older_setters_and_properties():
    properties = (ctypes.c_uint32 * 14)()
    cufile.driver_set_poll_mode(True, 8)
    cufile.driver_set_max_direct_io_size(256)
    cufile.driver_set_max_cache_size(4096)
    cufile.driver_set_max_pinned_mem_size(2**64 - 1)
    with refused("INVALID_VALUE", "multiple of 4"):
        cufile.driver_set_max_cache_size(5)
    with opened():
        cufile.driver_set_max_cache_size(8192)
        cufile.driver_get_properties(ctypes.addressof(properties))
    assert list(properties) == [0, 0, 8, 0, 256, 0, 0, 3, 15, 4096, 1024, 2**32 - 4, 128, 5]


def test_calls_that_only_c_has(tmp_path):
    library = ctypes.CDLL(output_of([*CUPRIC, "path", "cufile"]))
    sizes, counts, flags = (ctypes.c_size_t * 2)(8, 4), (ctypes.c_size_t * 2)(1, 2), ctypes.c_int(-1)
    assert library.cuFileSetParameterGpuBounceBufferSlabArray(sizes, counts, 2) == 5022
    sizes[1] = 16
    assert library.cuFileSetParameterGpuBounceBufferSlabArray(sizes, counts, 2) == 0
    assert library.cuFileDriverGetP2PFlags(4, ctypes.byref(flags)) == 5001
    with opened():
        assert library.cuFileGetParameterGpuBounceBufferSlabArray(counts, sizes, 2) == 0
        assert (list(counts), list(sizes)) == ([8, 16], [1, 2])
        assert library.cuFileDriverSetP2PFlags(4, 2) == 5022
        assert (library.cuFileDriverGetP2PFlags(4, ctypes.byref(flags)), flags.value) == (0, 0)
    assert library.cuFileExportPCIeTopology(bytes(tmp_path / "absent/bus.json")) == 5022
    assert library.cuFileExportPCIeTopology(bytes(tmp_path / "bus.json")) == 0
    devices = json.loads((tmp_path / "bus.json").read_text())["devices"]
    assert [device["address"] for device in devices] == sorted(
        p.name for p in Path("/sys/bus/pci/devices").glob("*")
    )


SAVED = {
    "plain": FILE.encode(),
    "comments": ("// mine\n" + FILE.replace("77,", '77, // "x": 1\n/* a\n * b */') + "// end").encode(),
    "trailing commas": FILE.replace("[2, 3]", "[2, 3,],").replace("}\n}", "},\n}").encode(),
    "byte-order mark": codecs.BOM_UTF8 + FILE.encode(),
    "CRLF": FILE.replace("77,", "77, // x").replace("\n", "\r\n").encode(),
    "CR": FILE.replace("77,", "77, // x").replace("\n", "\r").encode(),
    "UTF-16": FILE.encode("utf-16"),
    "UTF-16, big end first": codecs.BOM_UTF16_BE + FILE.encode("utf-16-be"),
    "escapes": json.dumps(json.loads(FILE)).encode(),
    "unknown keys": FILE.replace("{", '{"fs": {"io_batchsize": [1e3, {"a": null}]},').encode(),
    "an empty key": FILE.replace(
        "}\n}", '}, "": {"properties": {"io_batchsize": 1}}, "profile": null}'
    ).encode(),
    "the deepest and the largest": FILE.replace("{", '{"a": ' + "[" * 63 + "]" * 63 + ",", 1)
    .encode()
    .ljust(1 << 20),
    "numbers as tools write them": FILE.replace("77", "77.0").replace("64", '"64"').encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_file_as_people_save_it(form, settings_file):
    settings_file.write_bytes(SAVED[form])
    with opened():
        assert (get(Size.PROPERTIES_IO_BATCHSIZE), get(Bool.PROPERTIES_USE_POLL_MODE)) == (77, True)
        assert (get(String.LOGGING_LEVEL), get(String.LOG_DIR)) == (
            "INFO",
            "/nowhere/caf\u00e9 // \U0001f600",
        )
        assert get_slabs(2) == [[8, 64], [2, 3]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("77,", "77", "5:9: expected , or }"),
        ("77", "777", "4:25: properties.io_batchsize must be from 1 to 256, not 777"),
        ("77", "7.5", "4:25: properties.io_batchsize must be a whole number"),
        ("77", "[77]", "4:25: properties.io_batchsize must be a single value"),
        ("true", "True", "5:26: True is not a number, true, false"),
        ('"io_batchsize"', "'io_batchsize'", "4:9: ' has no meaning here"),
        ('"},', "},", "2:41: this string does not end on its line"),
        ("77,", "77, /* ", "4:29: this comment never ends"),
        ("/nowhere", r"C:\logs", "2:44: this is no valid escape"),
        ("/nowhere", r"\ud83d!\ude00", "2:42: this escape is only half of a character"),
        ('"properties": {', '"properties": [{', "3:19: properties must be an object"),
        ("77", "\u201c77\u201d", "4:25: the byte 0xe2 has no meaning outside a string"),
        ("[2, 3]", "2", "7:34: properties.posix_pool_slab_count must be a list of numbers"),
        ("[2, 3]", "[[2], 3]", "7:35: expected a number or ], not ["),
        ("[2, 3]", str([1] * 65), "7:34: properties.posix_pool_slab_count must have from 1 to 64 items"),
        ("true", '"maybe"', '5:26: properties.use_poll_mode must be true or false, not "maybe"'),
        ("/nowhere", "/" * 4096, "2:41: logging.dir must be shorter than 4096 bytes"),
        ("[2, 3]", "[2]", "7:34: properties.posix_pool_slab_size_kb has 2 items"),
        ("}\n}\n", "}\n", "9:1: expected , or }, but the file ends"),
        ("}\n}\n", "}\n}}", "9:2: expected the end of the file"),
        ("{\n", '{"a": ' + "[" * 100, "1:70: values are nested more than 64 deep"),
    ],
    ids=lambda text: text[:20],
)
def test_broken_file_fails_the_open(old, new, message, settings_file):
    settings_file.write_bytes(FILE.replace(old, new, 1).replace("\n", "\r\n").encode())
    with refused("DRIVER_INVALID_PROPS", f"{settings_file}:{message}"):
        cufile.driver_open()
    assert cufile.use_count() == 0


def test_file_over_the_limit_fails_the_open(settings_file):
    settings_file.write_bytes(FILE.encode().ljust((1 << 20) + 1))
    with refused("DRIVER_INVALID_PROPS", f"{settings_file} is over 1 MiB"):
        cufile.driver_open()


@pytest.mark.fuzz_seeds
def test_fuzz_seeds(programs, tmp_path_factory):
    """`make fuzz` keeps these files as the start of its corpus."""
    seeds = [form.rstrip(b" ") for form in SAVED.values()]
    for name, (key, _, default) in manual_rows().items():
        section, member = key.split(".")
        values = cufile.get_parameter_min_max_value(getattr(Size, name)) if hasattr(Size, name) else [default]
        seeds += [json.dumps({section: {member: value}}).encode() for value in values]
    slabs = {"gpu_bounce_buffer_slab_config": {"slab_size_kb": [4, 8], "slab_count": [1, 2]}}
    folder = tmp_path_factory.mktemp("json", numbered=False)
    for number, seed in enumerate([*seeds, json.dumps({"properties": slabs}).encode()]):
        (folder / str(number)).write_bytes(seed)
    assert int(output_of([programs / "fuzz_json", *folder.iterdir()])) == len(seeds) + 1


def test_named_file_must_exist(settings_file):
    settings_file.unlink()
    with refused("DRIVER_INVALID_PROPS", f"CUFILE_ENV_PATH_JSON: {settings_file}: No such file"):
        cufile.driver_open()


def test_log_exists_only_when_asked_for(tmp_path):
    program = python("""
        from cupric.bindings import cufile
        cufile.driver_open()
        try:
            cufile.buf_deregister(8)
        except cufile.cuFileError:
            pass
    """)
    done = run(program, cwd=tmp_path, CUFILE_LOGGING_LEVEL="TRACE")
    assert (done.returncode, done.stdout, done.stderr, os.listdir(tmp_path)) == (0, "", "", ["cufile.json"])
    output_of(program, cwd=tmp_path, CUFILE_LOGFILE_PATH="my.log")
    assert re.fullmatch(
        r"\S+ \d+ ERROR 5024: no buffer is registered at 0x8\n", (tmp_path / "my.log").read_text()
    )
    (tmp_path / "cufile.json").write_text('{"logging": {"dir": ".", "level": "info"}}')
    output_of(program, cwd=tmp_path)
    assert re.findall(r" ([A-Z]+) ", (tmp_path / "cufile.log").read_text()) == ["INFO", "ERROR"]


def test_log_tells_the_time_in_utc(tmp_path):
    moments = ["1970-01-01T00:00:00", "2000-02-29T23:59:59", "2027-08-31T12:34:56", "2028-12-31T01:02:03"]
    moments += ["2100-03-01T00:00:00", *(f"2031-{month:02}-01T09:00:00" for month in range(1, 13))]
    clock = """
        #include <stdlib.h>
        #include <time.h>
        int clock_gettime(clockid_t clock, struct timespec *now) {
            *now = (struct timespec){getenv("NOW") ? atol(getenv("NOW")) : 0, 7000};
            return 0;
        }"""
    program = python(f"""
        import contextlib, datetime, os
        from cupric.bindings import cufile
        cufile.driver_open()
        for moment in {moments}:
            os.environ["NOW"] = str(int(datetime.datetime.fromisoformat(moment + "+00:00").timestamp()))
            with contextlib.suppress(cufile.cuFileError):
                cufile.buf_deregister(8)
    """)
    log = tmp_path / "log"
    output_of(program, CUFILE_LOGFILE_PATH=log, LD_PRELOAD=build_library(tmp_path / "clock.so", clock))
    assert [line.split()[0] for line in log.read_text().splitlines()] == [f"{m}.000007Z" for m in moments]


@pytest.mark.parametrize("source", ["file", "alias", "variable", "call"])
def test_forbidding_compatibility_mode_refuses_every_file(settings_file, monkeypatch, source):
    if source == "variable":
        monkeypatch.setenv("CUFILE_ALLOW_COMPAT_MODE", "false")
    elif source == "call":
        cufile.set_parameter_bool(Bool.PROPERTIES_ALLOW_COMPAT_MODE, False)
    else:
        key = "allow_compat_mode" if source == "file" else "use_compat_mode"
        settings_file.write_text(json.dumps({"properties": {key: False}}))
    description = cufile.Descr(type=cufile.FileHandleType.OPAQUE_FD)
    with settings_file.open() as file:
        description.handle.fd = file.fileno()
        with opened(), refused("IO_NOT_SUPPORTED", "compatibility mode is forbidden"):
            cufile.handle_register(description.ptr)
        monkeypatch.setenv("CUFILE_FORCE_COMPAT_MODE", "true")
        with opened():
            assert cufile.handle_register(description.ptr)
