import re
import subprocess
import sys

from tests.docs.pages import BLOCK, PAGES, TOP

REFERENCES = ("commands.md", "config-keys.md")


def prose(path):
    return BLOCK.sub("", path.read_text())


def links(path):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(path)))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    dead = []
    for page in PAGES.values():
        for name, anchor in links(page):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {name}#{anchor}")
    assert dead == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"docs/([\w-]+)\.md", PAGES["README"].read_text()))
    assert set(PAGES) - linked == {"README", "AGENTS"}


def test_the_references_are_what_the_code_says(tmp_path):
    subprocess.run([sys.executable, TOP / "docs/references.py", tmp_path], check=True)
    is_current = all((TOP / "docs" / name).read_text() == (tmp_path / name).read_text() for name in REFERENCES)
    assert is_current, "Run: make docs"
