"""What the docs point to exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_map_of_the_papers_names_modules_and_tests_that_exist():
    rows = [line.split("|") for line in prose(ROOT / "docs/papers.md").splitlines()]
    named = [
        ROOT / folder / name
        for row in rows
        if len(row) == 7
        for folder, cell in (("piphen_ros", row[2]), ("test", row[3]))
        for name in re.findall(r"`(.+?)`", cell)
    ]
    assert named
    assert [path for path in named if not path.exists()] == []
