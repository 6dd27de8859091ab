"""cupric.io.write replaces a file whole or not at all, and long transfers stop at a signal."""

import errno
import os
import signal
import stat
import struct

import numpy as np
import pytest
from cuda.core import Buffer
from cupric import io

from tests.support import output_of, python, run

OLD = b"o" * 100_000
MIB = 1 << 20


@pytest.fixture
def path(tmp_path):
    (tmp_path / "saved").write_bytes(OLD)
    return tmp_path / "saved"


@pytest.fixture
def run_on(programs, path):
    """Runs code beside the file, on a file system that preload/file_system.c has changed."""

    def start(words, code):
        preload = f"{os.environ.get('LD_PRELOAD', '')} {programs.parent / 'lib/libfile_system.so'}"
        prelude = (
            "import signal\nfrom cupric import io\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        )
        command = python(code)
        return run(
            [*command[:-1], prelude + command[-1]], cwd=path.parent, LD_PRELOAD=preload, FILE_SYSTEM=words
        )

    return start


def is_untouched(path):
    return os.listdir(path.parent) == [path.name] and path.read_bytes() == OLD


def as_plain_user(path, code):
    """Root may write anything, so it takes another user's place."""
    prelude = f"""
        import os
        from cupric import io
        os.chdir({str(path.parent)!r})
        if os.geteuid() == 0:
            os.setgroups([])
            os.setegid(4321)
            os.seteuid(4321)
        try:
            {code}
        except OSError as error:
            print(type(error).__name__, error)
        os.seteuid(os.getuid())
    """
    return output_of(python(prelude))


def test_kill_leaves_the_old_file(path, run_on):
    assert run_on("slow-write kill", "io.write('saved', bytes(16 << 20))").returncode == -signal.SIGKILL
    assert is_untouched(path)


@pytest.mark.parametrize("words", ["", "no-tmpfile"])
def test_failure_leaves_the_old_file_and_no_other(path, run_on, words):
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        for name in "saved", "new":
            try:
                io.write(name, bytes(60_000))
            except OSError as error:
                print(error.errno)
    """
    assert run_on(words, code).stdout.split() == [str(errno.EFBIG)] * 2
    assert is_untouched(path)
    assert run_on(words, "io.write('saved', b'new')").returncode == 0
    assert (os.listdir(path.parent), path.read_bytes()) == (["saved"], b"new")


def test_source_may_map_the_file_that_is_replaced(path):
    data = np.arange(MIB, dtype=np.int32)
    data.tofile(path)
    io.write(path, [b"HEAD", np.memmap(path, np.int32, "r")])
    assert path.read_bytes() == b"HEAD" + data.tobytes()


def test_write_in_place_refuses_to_overwrite_its_source(path, device):
    data = np.arange(MIB, dtype=np.int32)
    data.tofile(path)
    mapped = np.memmap(path, np.int32, "c")
    for source, where in [
        ([b"HEAD", mapped], 0),
        (mapped[:5000], 4),
        (memoryview(mapped)[2000:], 4096),
        (Buffer.from_handle(mapped.ctypes.data, 8192), 4096),
    ]:
        with pytest.raises(ValueError, match="is a mapping of this file"):
            io.write(path, source, offset=where)
    assert path.read_bytes() == data.tobytes()
    mapped[7] = data[7] = -1
    io.write(path, mapped, offset=0)
    io.write(path, mapped[2000:2010], offset=0)
    data[:10] = data[2000:2010]
    io.write(path, mapped[5000:5002], ranges=[(20008, 4), (19996, 4)])
    data[5002], data[4999] = 5000, 5001
    assert path.read_bytes() == data.tobytes()


def test_read_refuses_to_overwrite_its_source(path):
    path.write_bytes(data := bytes(range(251)) * 100)
    with pytest.raises(ValueError, match="is a mapping of this file"):
        io.read(path, np.memmap(path, np.uint8, "r+")[4096:])
    assert io.read(path, np.memmap(path, np.uint8, "c")[4096:]).tobytes() == data[:-4096]
    io.read(path, np.memmap(path, np.uint8, "r+")[-100:])
    assert path.read_bytes() == data[:-100] + data[:100]


def test_symbolic_links_stay_and_hard_links_keep_the_old_file(path, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/near").symlink_to("../saved")
    (tmp_path / "far").symlink_to(tmp_path / "links/near")
    (tmp_path / "links/dangling").symlink_to("../absent")
    os.link(path, tmp_path / "hard")
    io.write(tmp_path / "far", b"new")
    io.write(tmp_path / "links/dangling", b"made")
    assert all((tmp_path / name).is_symlink() for name in ("far", "links/near", "links/dangling"))
    assert [(tmp_path / name).read_bytes() for name in ("saved", "absent", "hard")] == [b"new", b"made", OLD]


def test_longest_name(tmp_path):
    for contents in (b"one", b"two"):
        io.write(tmp_path / ("n" * 255), contents)
    assert [made.read_bytes() for made in tmp_path.iterdir()] == [b"two"]


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o751, 0o2770])
def test_mode_and_owner_are_kept(path, mode):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(mode)
    io.write(path, b"")
    facts = path.stat()
    assert (stat.S_IMODE(facts.st_mode), facts.st_uid, facts.st_gid, facts.st_size) == (mode, *owner, 0)


def test_new_file_follows_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        io.write(tmp_path / "new", b"x")
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o640


def acl_for(user):
    nobody = 0xFFFFFFFF
    entries = [(1, 6, nobody), (2, 4, user), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def test_acl_and_attributes_are_the_old_files_not_the_folders(path):
    os.setxattr(path.parent, "system.posix_acl_default", acl_for(111))
    io.write(path, b"first")
    assert "system.posix_acl_access" not in os.listxattr(path)
    wanted = {"system.posix_acl_access": acl_for(222), "user.origin": b"run 7"}
    for name, value in wanted.items():
        os.setxattr(path, name, value)
    io.write(path, b"second")
    assert {name: os.getxattr(path, name) for name in wanted} == wanted


def test_read_only_file_is_refused(path):
    path.parent.chmod(0o777)
    path.chmod(0o444)
    assert as_plain_user(path, "io.write('saved', b'new')").startswith("PermissionError")
    assert is_untouched(path)


def test_file_of_another_user_is_replaced_if_it_may_be_written(path):
    path.parent.chmod(0o333)
    path.chmod(0o666)
    assert as_plain_user(path, "io.write('saved', b'new', flush=True)") == ""
    path.parent.chmod(0o755)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o666)


def test_group_that_cannot_be_kept_lets_nobody_new_in(path):
    """Only root can give a file to a group that its owner is not in."""
    path.parent.chmod(0o777)
    if is_root := os.geteuid() == 0:
        os.chown(path, 4321, 5678)
    path.chmod(0o674)
    assert as_plain_user(path, "io.write('saved', b'new')") == ""
    assert stat.S_IMODE(path.stat().st_mode) == (0o644 if is_root else 0o674)


def test_sticky_folder_keeps_the_files_of_others(path):
    path.parent.chmod(0o1777)
    path.chmod(0o666)
    said = as_plain_user(path, "io.write('saved', b'new')")
    is_another_user = os.geteuid() == 0
    assert ("sticky folder" in said, "offset=0" in said, is_untouched(path)) == (is_another_user,) * 3


def test_closed_folder_names_the_way_to_write_in_place(path):
    path.chmod(0o666)
    path.parent.chmod(0o555)
    said = as_plain_user(path, "io.write('saved', b'new')")
    assert (
        said.startswith("PermissionError") and "no file can be made beside it" in said and "offset=0" in said
    )
    assert is_untouched(path)
    assert as_plain_user(path, "io.write('saved', b'new', offset=0)") == ""
    assert path.read_bytes() == b"new" + OLD[3:]
    path.parent.chmod(0o755)


def test_mount_point_and_descriptor_name_it_too(path, run_on):
    assert "offset=0" in run_on("mount-point", "io.write('saved', b'new')").stderr
    with path.open("r+b") as file, pytest.raises(OSError, match=r"names an open descriptor.*offset=0"):
        io.write(f"/dev/fd/{file.fileno()}", b"new")
    assert is_untouched(path)


def test_what_is_no_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, error, message in [
        (tmp_path / "pipe", NotImplementedError, "not a regular file"),
        (tmp_path, IsADirectoryError, "Is a directory"),
        (f"{tmp_path}/absent/", IsADirectoryError, "Is a directory"),
        (tmp_path / "absent/file", FileNotFoundError, "absent/file: No such file"),
        (tmp_path / "loop", OSError, "symbolic links"),
        ("", FileNotFoundError, "No such file"),
    ]:
        with pytest.raises(error, match=message):
            io.write(name, b"x")
    assert sorted(os.listdir(tmp_path)) == ["loop", "pipe"]


def test_flush_reaches_the_file_and_then_its_folder(path, run_on):
    def flushed(name):
        return f"fsync {(path.parent / name).stat().st_ino}"

    (path.parent / "deep").mkdir()
    (path.parent / "deep/file").touch()
    (path.parent / "link").symlink_to("deep/file")
    assert run_on("logged", "io.write('saved', b'x')").stdout.splitlines() == ["rename"]
    log = run_on("logged", "io.write('link', b'x', flush=True)").stdout.splitlines()
    assert log == [flushed("link"), "rename", flushed("deep")]
    for name, offset in [("deep/new", None), ("deep/newer", 3)]:
        log = run_on("logged", f"io.write({name!r}, b'x', offset={offset}, flush=True)").stdout.splitlines()
        assert log == [flushed(name), flushed("deep")]


LONG = """
    import mmap, os
    from cupric.core import Device
    Device().set_current()
    size = 1 << 30
    host = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    device = lambda: Device().allocate(size, stream=Device().default_stream)
    with open("long", "wb") as file:
        file.truncate(size)
    try:
        {}
    except KeyboardInterrupt:
        print("stopped")
    os.unlink("long")
"""


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("slow-read", "io.read('long', host)"),
        ("slow-read", "io.read('long', device())"),
        ("slow-read", "io.read('long', host, ranges=[(2 * i, 1) for i in range(512)])"),
        ("slow-write", "io.write('saved', host)"),
        ("slow-write no-tmpfile", "io.write('saved', device())"),
        ("slow-flush", "io.write('saved', memoryview(host)[: 20 << 20], flush=True)"),
        ("slow-flush", "io.write('long', b'x', offset=7, flush=True)"),
    ],
)
def test_ctrl_c_stops_long_work(path, run_on, words, call):
    done = run_on(words, LONG.format(call))
    assert (done.stdout.replace(".", "").strip(), done.stderr) == ("stopped", "")
    assert 3 <= done.stdout.count(".") < 400  # of 512
    assert is_untouched(path)


def test_handler_that_returns_lets_the_transfer_go_on(path, run_on):
    code = """
        from cupric.core import Device
        Device().set_current()
        with open("source", "wb") as file:
            file.write(bytes(range(251)) * 200_000)
        buffer, small = io.read("source"), io.read("saved")
        signal.signal(signal.SIGINT, lambda *_: io.write("by handler", small))
        io.write("saved", buffer)
    """
    assert run_on("slow-write", code).stderr == ""
    assert path.read_bytes() == path.with_name("source").read_bytes()
    assert path.with_name("by handler").read_bytes() == OLD


def test_handler_does_not_wait_for_the_staging_of_its_own_thread(path, run_on):
    code = """
        import os
        from cupric.bindings import cufile
        from cupric.core import Device
        Device().set_current()
        os.environ["CUFILE_MAX_DEVICE_CACHE_SIZE"] = "4096"
        description = cufile.Descr(type=cufile.FileHandleType.OPAQUE_FD)
        description.handle.fd = os.open("saved", os.O_RDONLY)
        handle, small = cufile.handle_register(description.ptr), io.read("saved")
        signal.signal(signal.SIGINT, lambda *_: print(cufile.read(handle, int(small.handle), 77, 0, 0)))
        signal.alarm(60)
        io.write("other", Device().allocate(48 << 20, stream=Device().default_stream))
    """
    assert run_on("slow-write", code).stdout.replace(".", "").strip() == "77"
