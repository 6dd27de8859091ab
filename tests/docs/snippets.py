"""The fenced blocks of the manual, and running them."""

import os
import re
import shlex
import sys
from typing import NamedTuple

from tests.support import CUFILE_PROGRAM, CUPRIC, ROOT, run

PAGES = [ROOT / "README.md", ROOT / "api/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
NEW_PROCESS = "<!-- new process -->"
MARK = "\n-- this snippet --\n"


class Snippet(NamedTuple):
    place: str
    language: str
    code: str
    output: str | None  # of a `text` block that follows at once
    starts_afresh: bool  # without the page's earlier Python blocks

    @property
    def sets_up(self):
        """Whether it builds or installs, and so is run by tests/install, in a clone of its own."""
        return self.language == "sh" and bool(re.search(r"^(make|pip|cmake -S) ", self.code, re.M))

    def check(self, done):
        assert done.returncode == 0, f"{self.place}:\n{done.stdout}{done.stderr}"
        if self.output is not None:
            pattern = ".*".join(map(re.escape, self.output.strip().split("…")))
            assert re.fullmatch(pattern, done.stdout.strip(), re.S), f"{self.place} printed:\n{done.stdout}"


def snippets_of(page):
    text, found, end = page.read_text(), [], 0
    for match in FENCE.finditer(text):
        language, code = match.groups()
        between = text[end : match.start()].strip()
        if language == "text" and found and not between:
            found[-1] = found[-1]._replace(output=code)
        else:
            line = text.count("\n", 0, match.start()) + 1
            place = f"{page.relative_to(ROOT)}:{line}"
            found.append(Snippet(place, language, code, None, between.endswith(NEW_PROCESS)))
        end = match.end()
    return found


class Reader:
    """Follows one page in a folder of its own, which has the files that pages speak of."""

    def __init__(self, folder, build, device, python=sys.executable):
        self.folder, self.device, self.earlier = folder, device, ""
        for name in ("bin", "build", "docs/reference"):
            (folder / name).mkdir(parents=True)
        for name, target in {
            "examples": ROOT / "examples",
            "tools": ROOT / "tools",
            "build/venv": build,
        }.items():
            (folder / name).symlink_to(target)
        (folder / "FILE").write_bytes(bytes(range(256)) * 4096)
        (folder / "program.c").write_text(CUFILE_PROGRAM)
        for name, command in {"python": [str(python)], "cupric": CUPRIC}.items():
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (folder / "bin" / name).chmod(0o755)

    def shell(self, code):
        path = f"{self.folder}/bin:{os.environ['PATH']}"
        return run(
            ["bash", "-euo", "pipefail", "-c", code], cwd=self.folder, PATH=path, CUPRIC_DEVICE=self.device
        )

    def follow(self, snippet):
        if snippet.language == "python":
            if snippet.starts_afresh:
                self.earlier = ""
            # It may use what the page's earlier ones made, but only its own output counts.
            (self.folder / "page.py").write_text(self.earlier + f"print(end={MARK!r})\n" + snippet.code)
            self.earlier += snippet.code
            done = self.shell("cupric run python page.py")
            done.stdout = done.stdout.partition(MARK)[2]
            return done
        if snippet.language == "c":
            (self.folder / "page.c").write_text(snippet.code)
            flags = '$(pkg-config --cflags --libs "$(cupric path pkgconfig)"/*.pc)'
            return self.shell(f"cc -Wall -Werror page.c -o page {flags} && ./page")
        assert snippet.language == "sh", f"{snippet.place}: nothing runs a block of {snippet.language!r}"
        return self.shell(snippet.code)
