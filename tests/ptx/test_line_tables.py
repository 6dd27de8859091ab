"""A fault names its source line, whichever version of DWARF the cubin's tables have."""

import struct

from cuda.bindings import driver

from tests.driver.helpers import compiled, on_cpu_device, packed, start
from tests.support import ok

SOURCE = '__device__ void put(int *x) { *x = 1; }\n\nextern "C" __global__ void k(int *x) { put(x); }'
SECTION_BYTES, PLACE = 64, 24  # of a section's header, and of the offset and size in it


def sections_of(cubin):
    """The offset of each section's header, by its name."""
    (first,), (count, names) = struct.unpack_from("<Q", cubin, 40), struct.unpack_from("<HH", cubin, 60)
    headers = range(first, first + count * SECTION_BYTES, SECTION_BYTES)
    strings = content(cubin, headers[names])
    return {bytes(strings[struct.unpack_from("<I", cubin, at)[0] :].split(b"\0")[0]): at for at in headers}


def content(cubin, header):
    offset, size = struct.unpack_from("<QQ", cubin, header + PLACE)
    return cubin[offset : offset + size]


def replace(cubin, header, new):
    cubin += bytes(-len(cubin) % 8)
    struct.pack_into("<QQ", cubin, header + PLACE, len(cubin), len(new))
    cubin += new


def lists_of_version_5(name):
    """Folders by name; then files by name, folder and digest. The first file is numbered 0."""
    files = b"".join(each + b"\0\0" + bytes(16) for each in (b"wrong.cu" if name else b"", name))
    return bytes([1, 1, 8, 1]) + b"/folder\0" + bytes([3, 1, 8, 2, 15, 5, 30, 2]) + files


def with_version(cubin, version):
    cubin = bytearray(cubin)
    headers = sections_of(cubin)
    for section, name in [(b".debug_line", b"test.cu"), (b".nv_debug_line_sass", b"")]:
        table = content(cubin, headers[section])
        length, old_version, header_length = struct.unpack_from("<IHI", table)
        assert length + 4 == len(table) and old_version < 4
        header, program = table[10 : 10 + header_length], table[10 + header_length :]
        if version == 5:
            header = header[: 4 + header[4]] + lists_of_version_5(name)
        if version >= 4:
            header.insert(1, 1)
        unit = (
            struct.pack("<H", version) + b"\x08\0" * (version == 5) + struct.pack("<I", len(header)) + header
        )
        replace(cubin, headers[section], struct.pack("<I", len(unit + program)) + unit + program)
        relocations = headers[b".rela" + section]
        entries = struct.iter_unpack("<QQQ", content(cubin, relocations))
        moved = len(unit) - 6 - header_length
        replace(cubin, relocations, b"".join(struct.pack("<QQQ", at + moved, *rest) for at, *rest in entries))
    return cubin


@on_cpu_device
def test_every_version():
    start()
    for version in range(2, 7):
        context = ok(driver.cuCtxCreate(None, 0, 0))
        module = ok(driver.cuModuleLoadData(with_version(compiled(SOURCE), version)))
        kernel = ok(driver.cuModuleGetFunction(module, b"k"))
        ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, packed(0), 0))
        message = ok(driver.cuGetErrorString(driver.cuCtxSynchronize()[0])).decode()
        assert ("(test.cu:1, inlined at test.cu:3): 4-byte write" in message) == (version <= 5), message
        ok(driver.cuCtxDestroy(context))
