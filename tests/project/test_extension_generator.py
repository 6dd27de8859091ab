"""The generator of our own API's bindings, and of the wrappers for `///` declarations."""

import ast
import textwrap

import pytest
from declaration import DescriptionError
from extension import c_api, declarations, emit_c_api, emit_python, emit_wrappers

pytestmark = pytest.mark.uninstrumented

HEADER = """
typedef struct cupric_toy cupric_toy;
typedef enum { CUPRIC_TOY_RED, /* a comment */ CUPRIC_TOY_BLUE = 4 } cupric_toy_colour;
typedef struct {
    size_t struct_size;
    int width, height;
} cupric_toy_options;
CUPRIC_API cupric_status cupric_toy_create(const char *name, const cupric_toy_options *options,
                                           cupric_toy **toy);
CUPRIC_API cupric_status cupric_toy_paint(cupric_toy *toy, cupric_toy_colour colour,
                                          bool *was_dry, size_t *coats);
CUPRIC_API float cupric_toy_weight(const cupric_toy *toy);
"""
START = "headers toy.h\nobject cupric_toy class=Toy\nstruct cupric_toy_options() options\n"


def source_for(tmp_path, lines):
    (tmp_path / "toy.h").write_text(HEADER)
    (tmp_path / "toy.api").write_text(START + lines)
    return emit_c_api.source(c_api.read(tmp_path / "toy.api", tmp_path))


def test_signatures_come_from_the_header(tmp_path):
    source = source_for(
        tmp_path, "function cupric_toy_create(name: python=label)\nfunction cupric_toy_paint()"
    )
    stub = ast.parse(emit_python.stub([declarations.read(source, "toy.c")]))
    lines = [ast.unparse(each).splitlines()[0] for each in stub.body]
    assert lines[-5:] == [
        "TOY_RED: Final[int]",
        "TOY_BLUE: Final[int]",
        "def toy_create(label: str | bytes, toy: Toy, *, width: SupportsIndex | None=None, "
        "height: SupportsIndex | None=None) -> None:",
        "def toy_paint(toy: _Held[Toy], colour: SupportsIndex) -> tuple[bool, int]:",
        "class Toy(Owner):",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "function cupric_toy_absent()",
            r"toy\.api:4: the headers declare no function named cupric_toy_absent",
        ),
        ("function cupric_toy_paint(color: signed)", "'color' is not one of toy, colour"),
        ("function cupric_toy_paint() quick", "unknown note 'quick'"),
        ("function cupric_toy_weight()", "cupric_toy_weight: no rule converts `float result`"),
    ],
)
def test_mistake_in_a_description_is_named(tmp_path, line, message):
    with pytest.raises(DescriptionError, match=message):
        source_for(tmp_path, line)


DECLARED = textwrap.dedent("""
    /// class Toy(Object): ...

    /// def spin(self, turns: int, speed: int = 1, *, axis: str) -> None:
    ///     "Spins it."
    static PyObject *toy_spin(PyObject *self, PyObject *turns, PyObject *speed UNUSED, PyObject *axis) {
""")


def test_one_declaration_gives_the_matching_and_the_doc_string():
    header = emit_wrappers.header(declarations.read(DECLARED, "toy.c"))
    assert '{"spin", names, 3, 2, 0x2}' in header
    assert r'"spin($self, turns, speed=1, *, axis)\n--\n\nSpins it."' in header


def test_c_parameters_must_be_the_declared_ones():
    swapped = DECLARED.replace("*turns, PyObject *speed", "*speed, PyObject *turns")
    with pytest.raises(DescriptionError, match=r"toy\.c:4: .* toy_spin must be \['turns', 'speed', 'axis'\]"):
        declarations.read(swapped, "toy.c")
