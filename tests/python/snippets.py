"""The fenced blocks of the manual."""

import re
from typing import NamedTuple

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "api/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


class Snippet(NamedTuple):
    place: str
    language: str
    code: str
    output: str | None  # of a `text` block that follows at once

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
        if language == "text" and found and not text[end : match.start()].strip():
            found[-1] = found[-1]._replace(output=code)
        else:
            line = text.count("\n", 0, match.start()) + 1
            found.append(Snippet(f"{page.relative_to(ROOT)}:{line}", language, code, None))
        end = match.end()
    return found
