"""The importer and the generator."""

import shutil
import sys

import pytest

from tests.project.toy_library import DESCRIPTION, HEADER, tool
from tests.support import ROOT, build_library, output_of, python, run

pytestmark = pytest.mark.uninstrumented


def test_importer_takes_facts_and_keeps_notes(tmp_path):
    (tmp_path / "toy.h").write_text(HEADER)
    outdated = [
        line
        for line in DESCRIPTION.replace("17", "99").splitlines()
        if "toyOpen" not in line and "FLAG" not in line
    ]
    (tmp_path / "toy.api").write_text("\n".join(outdated))
    output_of(tool("import_api.py", tmp_path / "toy.api", tmp_path, "toyOpen"))
    assert (tmp_path / "toy.api").read_text() == DESCRIPTION

    assert (
        "does not declare toyAbsent"
        in run(tool("import_api.py", tmp_path / "toy.api", tmp_path, "toyAbsent")).stderr
    )
    assert (tmp_path / "toy.api").read_text() == DESCRIPTION


def test_importer_finds_the_version_with_the_declared_signature(tmp_path):
    (tmp_path / "toy.h").write_text(HEADER)
    (tmp_path / "versions.h").write_text("""
        typedef toyResult (*PFN_toyOpen_v2000)(toyHandle *handle);
        typedef toyResult (*PFN_toyOpen_v3000)(toyHandle *handle, const toyInfo_v1 *info);
        typedef toyResult (*PFN_toyOpen_v4000)(toyHandle *handle, const toyInfo *info, int flags);
    """)
    (tmp_path / "toy.api").write_text("library toy header=toy.h prefix=TOY_ versions=versions.h")
    output_of(tool("import_api.py", tmp_path / "toy.api", tmp_path, "toyOpen"))
    assert "const toyInfo *info) since=3000" in (tmp_path / "toy.api").read_text()


def test_generated_header_has_the_vendors_layout(tmp_path):
    (tmp_path / "toy.h").write_text(HEADER)
    (tmp_path / "toy.api").write_text(DESCRIPTION)
    output_of(tool("generate.py", tmp_path, "--api", tmp_path))
    (tmp_path / "probe.c").write_text("""
        #include <stdio.h>
        int main(void) {
            printf("%zu %zu %zu %zu", sizeof(toyInfo), _Alignof(toyInfo),
                   offsetof(toyInfo, real), offsetof(toyInfo, list.count));
        }""")
    for header in ("toy.h", "toy_api.h"):
        output_of(["cc", "-include", header, "probe.c", "-o", "probe"], cwd=tmp_path)
        assert output_of([tmp_path / "probe"]) == "32 16 8 24"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("function toyResult f(int *x)", "toy.api: f: x needs a role"),
        ("function toyResult f(toyInfo *x)", "x needs a role: out, in or count"),
        ("function toyResult f(int *x: outt)", "toy.api:28: unknown note 'outt'"),
        ("function toyResult f(int *x: count=n)", "the count of x is n, which is not beside it"),
        ("function toyResult f(char *x: out)", "x needs a length"),
        ("function toyResult f(char *x)", "x needs a size"),
        ("function toyResult f(void *x: out)", "x needs a type"),
        ("function toyResult f(const int x[3])", "write the array x as a pointer"),
        ("function toyResult f(toyMissing x)", "unknown type 'toyMissing'"),
        ("function toyResult f(toyHandle h, char *x: sized_by=toyOpen)", "sized_by must name"),
        (f"function toyResult {'f' * 80}()", "is too long"),
        ("funktion f", "unknown kind of item"),
    ],
)
def test_generator_explains_a_bad_line(tmp_path, line, message):
    (tmp_path / "toy.api").write_text(DESCRIPTION + line)
    done = run(tool("generate.py", tmp_path / "out", "--api", tmp_path))
    assert done.returncode == 1
    assert message in done.stderr


def test_output_is_deterministic(tmp_path):
    for seed in "12":
        output_of(tool("generate.py", tmp_path / seed), PYTHONHASHSEED=seed)
    first, second = ({path.name: path.read_text() for path in (tmp_path / seed).iterdir()} for seed in "12")
    assert first == second
    assert "python_tables.c" in first


def test_one_line_adds_a_function(tmp_path):
    for name in ("api", "cmake", "include", "python", "src", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    with open(tmp_path / "api/nvrtc.api", "a") as description:
        description.write("function nvrtcResult nvrtcHalve(float *half: out, double whole)\n")
    options = [
        "-DCUPRIC_PYTHON=ON",
        "-DCUPRIC_TESTS=OFF",
        "-DCMAKE_BUILD_TYPE=None",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    output_of(["cmake", "-S", ".", "-B", "build", *options], cwd=tmp_path)
    output_of(["cmake", "--build", "build", "--parallel", "2", "--target", "_native"], cwd=tmp_path)
    shutil.copy(next((tmp_path / "build").glob("_native.*.so")), tmp_path / "python/cupric")
    source = "int nvrtcHalve(float *half, double whole) { *half = whole / 2; return 0; }"
    library = build_library(tmp_path / "later.so", source)
    call = python("from cupric.bindings import nvrtc; print(nvrtc.nvrtcHalve(whole=5))")
    result = output_of(call, PYTHONPATH=tmp_path / "python", CUPRIC_NVRTC_LIBRARY=library)
    assert result == "(<nvrtcResult.NVRTC_SUCCESS: 0>, 2.5)"
