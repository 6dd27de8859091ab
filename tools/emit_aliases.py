"""Writes the `cuda/` folder that shows type checkers what python/cupric/_finder.py does at run time."""

import ast
import runpy
from collections.abc import Iterator
from pathlib import Path

from emit_stubs import NOTICE


def _defined_names(source: Path) -> Iterator[str]:
    for node in ast.parse(source.read_text()).body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (target.id for target in targets if isinstance(target, ast.Name))


def _alias(module: str, source: Path, generated: list[str]) -> str:
    # A star leaves out names such as __version__.
    names = ["__all__"] if module in generated else [n for n in _defined_names(source) if n.startswith("_")]
    imports = ["*", *(f"{name} as {name}" for name in dict.fromkeys(names))]
    return "\n".join([NOTICE, *(f"from {module} import {name}" for name in imports), ""])


def files(package: Path, generated: list[str]) -> dict[str, str]:
    """Texts by path within the package. `generated` names the modules whose stubs come from api/."""
    finder = runpy.run_path(str(package / "_finder.py"))
    texts = {"py.typed": ""}
    for name in finder["_PACKAGES"]:
        for source in sorted((package / name.removeprefix("cuda.")).rglob("*.py")):
            path = source.relative_to(package).with_suffix("")
            module = ".".join(["cupric", *path.parts]).removesuffix(".__init__")
            texts[f"{path}.pyi"] = _alias(module, source, generated)
    for name, module in finder["_OLD_NAMES"].items():
        texts[f"{name.removeprefix('cuda.')}.pyi"] = texts["/".join(module.split(".")[1:]) + ".pyi"]
    return {f"{finder['_STUB_FOLDER']}/cuda/{path}": text for path, text in texts.items()}
