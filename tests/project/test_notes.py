"""What is generated follows from the notes in api/, and never from how something is spelled."""

import pytest

from tests.project.toy_library import DESCRIPTION, HEADER, tool
from tests.support import output_of

pytestmark = pytest.mark.uninstrumented

LIBRARY = "library toy header=toy.h prefix=TOY_"


def imported(folder, description, declarations, *functions):
    (folder / "toy.h").write_text(HEADER + declarations)
    (folder / "toy.api").write_text(description)
    output_of(tool("import_api.py", folder / "toy.api", folder, *functions))
    return (folder / "toy.api").read_text()


def test_importer_guesses_a_python_name_only_for_a_new_function(tmp_path):
    declarations = "toyResult toyOld(int len); toyResult toyNew(int len);"
    text = imported(tmp_path, f"{LIBRARY}\nfunction toyResult toyOld(int len)", declarations, "toyNew")
    assert "toyOld(int len)\n" in text
    assert "toyNew(int len: python=length)\n" in text


def test_importer_notes_the_drivers_entry_and_symbols(tmp_path):
    (tmp_path / "versions.h").write_text("typedef toyResult (*PFN_toyWait_v9000)(int flags);")
    declarations = """
        #ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
        #define toyWait_v2 toyWait_v2_ptsz
        #endif
        toyResult toyWait_v2(int flags);
    """
    text = imported(tmp_path, f"{LIBRARY} versions=versions.h", declarations, "toyWait_v2")
    assert "toyWait_v2(int flags) entry=toyWait since=9000 per_thread=_ptsz\n" in text


def test_importer_keeps_ptx_versions(tmp_path):
    assert imported(tmp_path, f"{LIBRARY}\nptx 8.8 12090", "").endswith("\nptx 8.8 12090\n")


@pytest.mark.parametrize(
    ("template", "note", "effect"),
    [
        ("function ssize_t toyRead() {}", "errno", ".has_errno = 1"),
        ("function toyResult toyFill(int len: {})", "python=length", '"length"'),
    ],
)
def test_a_note_decides_and_not_a_name(tmp_path, template, note, effect):
    def tables(notes):
        (tmp_path / "toy.api").write_text(DESCRIPTION + template.format(notes))
        output_of(tool("generate.py", tmp_path / "out", "--api", tmp_path))
        return (tmp_path / "out/python_tables.c").read_text()

    assert effect in tables(note)
    assert effect not in tables("")
