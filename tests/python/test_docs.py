"""The manual: every snippet runs, and every link leads somewhere. tests/install runs those that set up."""

import os
import re
import shlex
import sys

import pytest
from snippets import FENCE, PAGES, snippets_of
from support import CUFILE_PROGRAM, CUPRIC, ROOT, run

MARK = "\n-- this snippet --\n"


class Reader:
    """Follows one page in a folder of its own, which has the files that pages speak of."""

    def __init__(self, folder, build, device):
        self.folder, self.device, self.python = folder, device, ""
        for name in ("bin", "build", "docs"):
            (folder / name).mkdir()
        for name, target in {
            "examples": ROOT / "examples",
            "tools": ROOT / "tools",
            "build/venv": build,
        }.items():
            (folder / name).symlink_to(target)
        (folder / "FILE").write_bytes(bytes(range(256)) * 4096)
        (folder / "program.c").write_text(CUFILE_PROGRAM)
        for name, command in {"python": [sys.executable], "cupric": CUPRIC}.items():
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (folder / "bin" / name).chmod(0o755)

    def shell(self, code):
        path = f"{self.folder}/bin:{os.environ['PATH']}"
        return run(
            ["bash", "-euo", "pipefail", "-c", code], cwd=self.folder, PATH=path, CUPRIC_DEVICE=self.device
        )

    def follow(self, snippet):
        if snippet.language == "python":
            # It may use what the page's earlier ones made, but only its own output counts.
            (self.folder / "page.py").write_text(self.python + f"print(end={MARK!r})\n" + snippet.code)
            self.python += snippet.code
            done = self.shell("cupric run python page.py")
            done.stdout = done.stdout.partition(MARK)[2]
            return done
        if snippet.language == "c":
            (self.folder / "page.c").write_text(snippet.code)
            flags = '$(pkg-config --cflags --libs "$(cupric path pkgconfig)"/*.pc)'
            return self.shell(f"cc -Wall -Werror page.c -o page {flags} && ./page")
        assert snippet.language == "sh", f"{snippet.place}: nothing runs a block of {snippet.language!r}"
        return self.shell(snippet.code)


def to_run(page):
    return [each for each in snippets_of(page) if not each.sets_up]


@pytest.mark.parametrize("page", [*filter(to_run, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run(page, tmp_path, programs):
    reader = Reader(
        tmp_path, programs.parent, "cpu" if page.name.startswith("cpu-") else os.environ["CUPRIC_DEVICE"]
    )
    for snippet in to_run(page):
        snippet.check(reader.follow(snippet))


def prose(page):
    return FENCE.sub("", page.read_text())


def test_no_block_escapes():
    assert [page for page in PAGES if "```" in prose(page)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []
