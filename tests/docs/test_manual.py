"""The manual: every snippet runs, and every link leads somewhere.

tests/install runs the snippets that set up, and tests/clients those that need the clients.
"""

import os
import re

import pytest

from tests.docs.snippets import FENCE, PAGES, Reader, snippets_of
from tests.support import ROOT

pytestmark = [pytest.mark.compiles, pytest.mark.uninstrumented]

# The blocks that tests/clients runs, by page.
FOR_THE_CLIENTS = {ROOT / "docs/reference/cython.md": ["cython"], ROOT / "docs/reference/clients.md": ["sh"]}
# What these show is true only of the CPU device, so they use it even where there is a GPU.
ON_THE_CPU_DEVICE = {
    ROOT / "docs" / name
    for name in ("testing-without-a-gpu.md", "internals/cpu-device.md", "internals/ptx.md")
}


def to_run(page):
    return [each for each in snippets_of(page) if not each.sets_up and page not in FOR_THE_CLIENTS]


@pytest.mark.parametrize("page", [*filter(to_run, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run(page, tmp_path, programs):
    device = "cpu" if page in ON_THE_CPU_DEVICE else os.environ["CUPRIC_DEVICE"]
    reader = Reader(tmp_path, programs.parent, device)
    for snippet in to_run(page):
        snippet.check(reader.follow(snippet))


def test_the_clients_pages_have_only_what_their_tests_run():
    assert {
        page: [each.language for each in snippets_of(page)] for page in FOR_THE_CLIENTS
    } == FOR_THE_CLIENTS


def prose(page):
    return FENCE.sub("", page.read_text())


def test_no_block_escapes():
    assert [page for page in PAGES if "```" in prose(page)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}" if anchor else path)
    return broken


def test_links_lead_somewhere():
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    assert [f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "top.md").write_text("# The `top` page\n")
    (page := tmp_path / "folder/page.md").parent.mkdir()
    links = ["../top.md#the-top-page", "#here", "top.md", "../top.md#here", "#the-top-page"]
    page.write_text("## Here\n" + " ".join(f"[link]({link})" for link in links))
    assert broken_links(page) == links[2:]


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []
