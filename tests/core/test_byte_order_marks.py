"""Text that an editor has begun with a byte-order mark is the same code."""

import pytest
from cuda.bindings import nvjitlink, nvvm
from cuda.core import Linker, ObjectCode, Program
from cuda.core._utils.cuda_utils import NVRTCError

from tests.core.helpers import compiled, nvvm_ir, result_of

MARK = "\ufeff"
SOURCE = 'extern "C" __global__ void k(int *out) {\r\n*out = __LINE__; }'


def both_forms(text):
    return MARK + text, (MARK + text).encode()


def test_cxx(device, tmp_path):
    for source in both_forms(SOURCE):
        assert result_of(compiled(source)) == 2
    (tmp_path / "k.h").write_text(MARK + SOURCE, "utf-8")
    with pytest.raises(NVRTCError, match=r"(?s)no byte-order mark in a header.*k\.h\(1\)"):
        compiled('#include "k.h"', include_path=tmp_path)
    with pytest.raises(NVRTCError, match=r"default_program\(2\): error"):
        compiled(MARK + "\njunk")


def test_ptx(device, tmp_path):
    text, data = both_forms(compiled(SOURCE, "ptx").code.decode().rstrip("\0"))
    (path := tmp_path / "k.ptx").write_bytes(data)
    for source in (text, data):
        assert result_of(Program(source, "ptx").compile("cubin")) == 2
    for source in (data, path):
        assert result_of(ObjectCode.from_ptx(source)) == 2
        assert result_of(Linker(ObjectCode.from_ptx(source)).link("cubin")) == 2
    assert ObjectCode.from_ptx(data).code == data
    with pytest.raises(nvjitlink.nvJitLinkError, match="line 3;"):
        Program(MARK + ".version 8.0\n.target sm_75\njunk;", "ptx").compile("cubin")


def test_nvvm(device):
    main = nvvm_ir("""declare i32 @two()
        define void @k(i32* %out) {
            %a = call i32 @two()
            store i32 %a, i32* %out
            ret void
        }""")
    extra = nvvm_ir("define i32 @two() { ret i32 2 }", kernel=False)
    for source, other in zip(both_forms(main), both_forms(extra), strict=True):
        assert result_of(Program(source, "nvvm", {"extra_sources": [("two", other)]}).compile("ptx")) == 2
    with pytest.raises(nvvm.nvvmError, match=r"\(2, 0\)"):
        Program(MARK + "\njunk", "nvvm").compile("ptx")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_named(device, encoding, tmp_path):
    (path := tmp_path / "k.ptx").write_bytes(data := (MARK + "// text").encode(encoding))
    for call in (
        *(lambda language=language: Program(data, language) for language in ("c++", "ptx", "nvvm")),
        lambda: ObjectCode.from_ptx(data),
        lambda: ObjectCode.from_ptx(path).handle,
        lambda: Linker(ObjectCode.from_ptx(path)),
    ):
        with pytest.raises(ValueError, match="UTF-16"):
            call()
