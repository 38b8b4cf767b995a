"""Each kind of finding, what is no finding, and what --fix does."""

import pytest

from tests.support import contents

CLAUDE_NOTE = """---
name: Real database
description: Integration tests: real Postgres, no mocks
metadata:
  type: feedback
---

Integration tests hit a real database. See [[ports]].

**Why:** a mock hid a broken migration.

**How to apply:** start it before you touch `calc.py`.
"""
CLAUDE_INDEX = "# Memory\n\n- [Real DB](feedback_db.md) — no mocks\n- [Ports](ports.md) — which are taken\n"
SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_another_agents_notes_are_clean_however_they_were_saved(pit, notes, saved):
    notes.write("feedback_db.md", saved(CLAUDE_NOTE))
    notes.write("ports.md", saved("# Ports\n\n8080 is taken. See [[Real database]].\n"))
    notes.write("MEMORY.md", saved(CLAUDE_INDEX))
    before = contents(pit.root)

    assert (notes.fix(), notes.places(), contents(pit.root)) == ([], [], before)
    assert [note.hook for note in notes.folder.contents().notes] == [
        "Integration tests: real Postgres, no mocks",
        "8080 is taken. See Real database.",
    ]
    notes.edit("feedback_db.md", "a mock hid a broken migration.", "")
    assert notes.places() == [("feedback_db.md", 8, "no_why")]


def test_the_command_gives_file_and_line_and_exits_1_until_all_is_mended(pit, notes):
    notes.write("a.md", "A fact.\n\nSee [[nowhere]].\n")

    done = pit.hames("memory", "lint")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        ".agents/memory/a.md:1: index_drift: MEMORY.md doesn't list this note.",
        ".agents/memory/a.md:3: dangling_link: There is no note 'nowhere'.",
        "2 problems in 1 note. --fix mends 1.",
    ]
    fixed = notes.command("lint", "--fix")
    kinds = [[one["kind"] for one in fixed[key]] for key in ("fixed", "findings")]
    assert (fixed["exit"], kinds) == (1, [["index_drift"], ["dangling_link"]])


GOOD_LINKS = (
    "[[Café Notes]] [[cafe\u0301 notes|shown]] [[Café Notes\\|in a table]] [[Café Notes#Big: Part]] [[coffee]] "
    "[[Café Notes#^block]] [[deep/Café Notes.md]] ![[map.png|300]] [[#Own]] [[calc.py]] [[MEMORY]]\n"
    '[a](deep/Caf%C3%A9%20Notes.md#x) [b](<deep/Café Notes.md> "title") [c](../../calc.py) [d](https://x.invalid/a.md)\n'
    "`[[code]]` <!-- [[comment]] --> %%[[comment]]%% [[ -f x ]] [[1, 2]] [[:alpha:]] \\[[escaped]] [e](#own)\n"
    "```\n[[fenced]]\n```\n# Own\n"
)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (GOOD_LINKS, []),
        (
            "[[gone|Café Notes]]\n![[gone.png]]\n[x](gone.md)\n[[Café Notes#Gone]]\n[[Café Notes#^gone]]",
            [1, 2, 3, 4, 5],
        ),
        ('---\nrelated: "[[gone]]"\n---\nText.', [2]),
        ("---\nA rule above [[gone]], and one below.\n---\n", [2]),
    ],
    ids=["good", "bad", "in front matter", "between rules"],
)
def test_links(notes, text, lines):
    notes.write("deep/Café Notes.md", "---\naliases:\n  - Coffee\n---\n## Big Part\nBeans. ^block\n")
    notes.write("map.png", b"\x89PNG\0")

    assert notes.problems_of(text) == [(line, "dangling_link") for line in lines]


def test_fix_mends_the_index_and_misspelt_links_and_nothing_else(notes):
    notes.write("moved/two-words.md", "Elsewhere.")
    notes.write("new (1).md", "# Title\r\n\r\nIt has [[Two_Words|an alias]] and [[two words]].\r\n")
    kept = "\ufeff# Mine\r\nSee [[lost]] some day.\r\n"
    notes.write("MEMORY.md", kept + "- [Gone](gone.md) — x\r\n" + "- [Two](two-words.md) — my hook\r\n" * 2)

    assert {one.kind for one in notes.fix()} == {"dangling_link", "index_drift"}
    assert notes.read().startswith(f"{kept}- [Two](moved/two-words.md) — my hook\r\n- [new (1)](new%20%281%29.md) — It")
    assert notes.read("new (1).md").endswith("[[moved/two-words|an alias]] and [[moved/two-words]].\r\n")
    assert (notes.fix(), notes.places()) == ([], [("MEMORY.md", 2, "dangling_link")])


def test_our_line_follows_its_note_until_a_person_rewords_it(notes):
    notes.add("The port is 5432.", name="port")
    notes.edit("port.md", "5432", "5433")
    assert notes.places() == [("MEMORY.md", 1, "index_drift")]
    notes.fix()
    assert ("5433" in notes.read(), notes.places()) == (True, [])

    notes.edit("MEMORY.md", "5433", "6000")
    assert (notes.fix(), notes.places()) == ([], [("MEMORY.md", 1, "index_drift")])
    notes.edit("port.md", "5433", "6000")
    assert notes.places() == []


def test_fix_keeps_both_sides_of_a_merge(pit, notes):
    notes.add("Shared start.")
    pit.commit()
    pit.git("checkout", "-qb", "other")
    notes.add("Theirs came late.")
    pit.commit()
    pit.git("checkout", "-q", "-")
    notes.add("Ours is here.")
    pit.commit()
    with pytest.raises(Exception, match="non-zero"):
        pit.git("merge", "other")

    assert [(one.line, one.kind) for one in notes.fix()] == [(2, "index_drift")]
    assert (len(notes.read().splitlines()), notes.places()) == (3, [])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("---\ndate: {old}\n---\nA fact.", 2),
        ("---\nDate: '{old:%d %B %Y}'\n---\nA fact.", 2),
        ("---\nmodified: {old}T10:00:00.123Z\n---\nA fact.", 2),
        ("---\ndate: {old:%Y年%m月%d日}\n---\nA fact.", 2),
        ("A fact.\n\n**Date:** {old:%b %d, %Y}", 3),
        ("---\ncreated: {old}\nupdated: {recent}\n---\nA fact.", None),
        ("---\ndate: {recent:%Y年%m月%d日}\nverified: true\n---\nA fact.", None),
        ("---\nexpires: {recent}\n---\nA fact.", 2),
        ("---\nexpires: {coming}\n---\nA fact.", None),
        ("---\ndate: 01/02/2099\n---\nA fact.", 2),
        ("---\ndate: yesterday\n---\nA fact.", 2),
        ("---\ndate: 2099-13-45\n---\nA fact.", 2),
        ("Merges are frozen until {recent}.", 1),
        ("Merges are frozen until {coming:%d %b %Y}.", None),
        ("Merges were frozen until {recent}.", None),
        ("The outage of {old} began in the cache.", None),
        ("---\ndate: {earlier}\n---\nWe ship by {recent}.", 4),
        ("We ship next Thursday.", 1),
        ("The chart shows the last week.", None),
    ],
)
def test_dates(notes, text, line):
    days = {"old": notes.day(-183), "earlier": notes.day(-30), "recent": notes.day(-3), "coming": notes.day(3)}
    assert notes.problems_of(text.format(**days)) == [(line, "stale_date")] * bool(line)


@pytest.mark.parametrize(
    "text",
    [
        "`src/old.py`",
        "In src/old.py:12.",
        "`old.py`",
        "`src/old`",
        "`gone/`",
        "[it](../../old.py)",
        "`sh src\\old.sh -x`",
    ],
)
def test_a_path_that_is_gone(pit, notes, text):
    pit.write("src/app/main.py", "")
    assert notes.problems_of(f"A fact.\n{text}") == [(2, "missing_path")]


def test_what_is_there_or_is_no_path(pit, notes):
    pit.write("src/app/main.py", "")
    pit.write("docs/my plan.md", "")
    pit.write(".gitignore", "dist/\n")
    text = (
        "`./calc.py::add` `app/main.py` main.py's `src/app/` `docs/my plan.md` `dist/app.js` `dist/` `MEMORY.md`\n"
        "and/or `origin/main` `os.path` Node.js React/Next.js `src/*.py` `src/<name>.py` `/etc/x.toml` `~/x.toml`\n"
        "https://example.invalid/a.html example.invalid/b/c.go `../other/x.py` `@scope/x.js` `text/html`\n"
        "setup.py was removed.\n```\nsrc/example.py\n```"
    )
    assert notes.problems_of(text) == []


@pytest.mark.parametrize(
    ("first", "second", "is_alike"),
    [
        ("Always use pnpm instead of npm.", "always use PNPM, instead of npm, in this repo", True),
        ("Run the tests before committing.", "Before you commit, run tests.", True),
        ("提交之前必须运行所有测试", "提交之前必须运行所有的测试", True),
        ("Run the tests before committing.", "Run the migrations before deploying.", False),
    ],
)
def test_near_duplicates(notes, first, second, is_alike):
    notes.add(first, "The same long reason is given for both of these notes.", "a")
    notes.add(second, "The same long reason is given for both of these notes.", "b")
    assert notes.places() == [("b.md", 5, "near_duplicate")] * is_alike


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# Title\n\nNever push to main.", 3),
        ("Use tabs.\n\n## Why\n\n## Other\nText.", 1),
        ("---\ntype: Feedback\n---\n回答要简短。", 4),
        ("Never push to main, because it deploys.", None),
        ("Use tabs.\n\n## Why?\n\nThe formatter does.", None),
        ("Use tabs.\n- **WHY**: the formatter does.", None),
        ("---\nwhy: The formatter does.\n---\nUse tabs.", None),
        ("The port is 5432.", None),
    ],
)
def test_rules_with_no_why(notes, text, line):
    assert notes.problems_of(text) == [(line, "no_why")] * bool(line)


def test_an_oversized_index_is_reported_where_the_loading_stops(notes):
    notes.write("MEMORY.md", ("x" * 99 + "\n") * 80)
    assert notes.places() == []
    assert "over 8,000 characters" in notes.add("One more.").warnings[0]
    assert notes.places() == [("MEMORY.md", 81, "oversized_index")]


def test_a_line_in_another_encoding_is_named(notes):
    assert notes.problems_of("Fine.\nCafé".encode("latin-1")) == [(2, "unreadable")]


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("\n---\ntype: fact\nThe cat is grey.", [(2, "unreadable")]),
        ("\u2014\ntype: fact\n\u2014\nThe cat is grey.", [(1, "unreadable")]),
        ("---\ntype: fact\n---\nThe cat is grey.", []),
        ("---\nNote: the cat is grey.", []),
    ],
)
def test_front_matter_that_would_pass_for_text_is_named(notes, text, problems):
    assert notes.problems_of(text) == problems


def test_a_search_names_a_note_that_it_may_have_missed(notes):
    notes.write("place.md", "Fine.\nCafé".encode("latin-1"))

    warning = ".agents/memory/place.md:2: This line is not UTF-8. Save the file as UTF-8."
    assert notes.command("search", "café")["warnings"] == [warning]


def test_never_retrieved_needs_both_time_and_chances(notes):
    for name in ("read", "unread"):
        notes.write(f"{name}.md", f"---\ndate: {notes.day(-90)}\ndescription: About it\n---\nThe {name} details.")
    notes.add("The index says all of this.")
    notes.fix()
    assert notes.places() == []  # as in a fresh clone

    notes.retrievals.record(["read.md"])
    notes.let_pass(days=31)
    assert notes.places() == []

    notes.write("young.md", "---\ndescription: Just pulled\n---\nOther words.")
    notes.fix()
    for _ in range(10):
        notes.retrievals.record()
    assert notes.places() == [("unread.md", 1, "never_retrieved")]

    notes.command("search", "unread")
    assert notes.places() == []


def test_a_damaged_record_of_retrievals_starts_again(pit, notes):
    notes.add("A fact.")
    notes.retrievals.record()
    next(pit.home.glob("memory/*.json")).write_text('{"version": 1, "notes": 3}')
    notes.retrievals.record()

    assert notes.retrievals.uses()["fact.md"].chances == 1
