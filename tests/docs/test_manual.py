"""The manual: every snippet runs, and every link leads somewhere.

tests/install runs the snippets that set up, and tests/clients those that need the clients.
"""

import os
import re

import pytest

from tests.docs.snippets import FENCE, PAGES, Reader, snippets_of
from tests.support import ROOT


def to_run(page):
    return [each for each in snippets_of(page) if not each.sets_up and page.name != "clients.md"]


@pytest.mark.parametrize("page", [*filter(to_run, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run(page, tmp_path, programs):
    reader = Reader(
        tmp_path, programs.parent, "cpu" if page.name.startswith("cpu-") else os.environ["CUPRIC_DEVICE"]
    )
    for snippet in to_run(page):
        snippet.check(reader.follow(snippet))


def test_the_clients_page_has_only_what_their_tests_run():
    assert [each.language for each in snippets_of(ROOT / "docs/reference/clients.md")] == ["cython", "sh"]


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
