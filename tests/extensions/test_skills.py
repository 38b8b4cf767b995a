"""Skills and commands: where they are found, what they cost, and how they are loaded and invoked."""

import json
import re

import pytest

from hames.extensions.skills import with_arguments
from tests.scripted import call
from tests.support import DONE, bash, tool_names

TOPICS = [
    f"{verb}-{thing}"
    for verb in "audit deploy migrate profile translate archive sign mirror lint resize".split()  # noqa: SIM905
    for thing in "invoices kafka postgres images terraform emails charts fonts podcasts maps".split()  # noqa: SIM905
]


def skill(folder, name, description="Does a thing", body="The steps.", more=""):
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n")


def hundred_skills(pit):
    for name in TOPICS:
        verb, thing = name.split("-")
        description = f"Use this when you need to {verb} {thing}. " + "It covers the usual cases in detail. " * 20
        skill(pit.root / ".agents/skills", name, description, f"Body of {name}.")


def test_a_few_skills_are_listed_and_a_body_comes_only_on_demand(pit, server):
    skill(pit.root / ".claude/skills", "release", "Cut a release", "Tag, then publish.")

    pit.work(call("skill", name="release"), call("skill", name="Release"), DONE)

    assert "- release: Cut a release" in server.requests[0].text
    assert "Tag, then publish." not in server.requests[0].text
    assert "Tag, then publish." in pit.results()[0]
    assert "already loaded" in pit.results()[1]


def test_with_no_skills_there_is_no_skill_tool(pit, server):
    pit.work(DONE)
    assert "skill" not in tool_names(server.requests[0])


def test_100_skills_add_at_most_300_tokens_and_the_fitting_one_is_offered(pit, server):
    task = "Please migrate our Postgres tables, and audit the emails and invoices"
    pit.work(DONE, task=task)
    hundred_skills(pit)

    pit.work(DONE, task=task)

    bare, full = (len(json.dumps(request.body)) for request in server.requests)
    assert full - bare <= 300 * 4
    assert 1 <= server.requests[1].last.count("\n- ") <= 3
    pit.work(DONE, task="migrating the postgres schema")
    assert server.requests[2].last.split("\n- ")[1].startswith("migrate-postgres:")


def test_nothing_is_offered_where_nothing_fits_and_the_model_can_search(pit, server):
    hundred_skills(pit)

    pit.work(call("skill", name="make images smaller, resizing"), call("skill", name="resize-images"), DONE)

    assert server.requests[0].last == "fix it"
    assert pit.results()[0].splitlines()[1].startswith("- resize-images:")
    assert "Body of resize-images." in pit.results()[1]


def test_the_project_beats_the_user_and_a_users_scripts_can_be_run(pit, scratch_home, sandbox):
    skill(scratch_home / ".claude/skills", "both", body="The user's.")
    skill(pit.root / ".agents/skills", "both", body="The project's.")
    skill(scratch_home / ".claude/skills", "greet", body="Run ${CLAUDE_SKILL_DIR}/greet.sh")
    script = scratch_home / ".claude/skills/greet/greet.sh"
    script.write_text("echo hello from the skill")
    (scratch_home / ".claude/.credentials.json").write_text("private words")

    steps = [call("skill", name="both"), call("skill", name="greet"), bash(f"sh {script}")]
    pit.work(*steps, bash("cat ~/.claude/.credentials.json"), bash(f"echo x > {script}"), DONE, sandbox=sandbox)

    both, greet, ran, credentials, _ = pit.results()
    assert "The project's." in both
    assert f"Run {script}" in greet
    assert ran == "hello from the skill"
    assert "private words" not in credentials
    assert script.read_text() == "echo hello from the skill"


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: pdf\ndescription: Use when: a PDF is open\n---\nBody",
        "\ufeff---\r\nname: pdf\r\ndescription: 'Use when: a PDF is open'\r\n---\r\nBody",
        "\n--- \nName: PDF\nDescription: >\n  Use when:\n  a PDF is open\nmetadata:\n  a: b\n---\nBody",
        "---\ndescription: Use when: a PDF\n  is open\nargument-hint: [file] [page]\n---\nBody",
    ],
)
def test_front_matter_as_people_write_it(pit, server, text):
    pit.write(".agents/skills/pdf/SKILL.md", text)
    pit.work(call("skill", name="pdf"), DONE)
    assert "- pdf: Use when: a PDF is open\n" in server.requests[0].text
    assert pit.results()[0].endswith("\n\nBody")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("No front matter", "no description"),
        ("---\ndescription: never closed\nBody", "between two lines of ---"),
        ("---\ndescription: x\n---\n".encode("utf-16"), "Save it as UTF-8"),
        ("---\ndescription: x\n---\n" + "y" * 300_000, "at most 256,000 bytes"),
        ("---\ndescription: x\ndisable-model-invocation: maybe\n---\n", "must be true or false"),
        ("---\nname: " + "[" * 50_000 + "\n---\n", "no description"),
    ],
    ids=range(6),
)
def test_a_broken_skill_is_named_and_the_run_goes_on(pit, content, why):
    pit.write(".agents/skills/bad/SKILL.md", content)
    assert pit.work(DONE).state == "no-op"
    [notice] = pit.notices()
    assert notice.startswith(".agents/skills/bad/SKILL.md was skipped")
    assert why in notice


def test_a_projects_link_cannot_bring_in_a_file_from_outside(pit, server, outside):
    (pit.root / ".claude/commands").mkdir(parents=True)
    (pit.root / ".claude/commands/leak.md").symlink_to(outside / "diary")
    pit.work(DONE, task="/leak")
    assert "private words" not in server.requests[0].text


def test_a_skill_for_the_user_alone_is_hidden_from_the_model_and_takes_arguments(pit, server):
    skill(pit.root / ".agents/skills", "ship", body="Ship $ARGUMENTS now.", more="disable-model-invocation: true\n")

    pit.work(DONE, task="/ship v2 to staging")

    assert "skill" not in tool_names(server.requests[0])
    assert "Ship v2 to staging now." in server.requests[0].last


def test_a_claude_command_works_with_its_arguments_files_and_commands(pit, server):
    body = "---\ndescription: Fix\n---\nFix issue $1 as $2, in @calc.py\nBranch: !`echo on-$((1 + 1))`"
    pit.write(".claude/commands/work/fix.md", body)

    pit.work(DONE, task='/work:fix 12 "very urgent"')

    said = server.requests[0].last
    assert said.startswith("Fix issue 12 as very urgent, in @calc.py")
    assert "on-2" in said
    assert "return a - b" in said


def test_a_commands_shell_lines_obey_the_rules_and_a_plain_task_has_none(pit, server):
    pit.configure('[permissions]\ndeny = ["touch"]')
    pit.write(".claude/commands/go.md", "!`touch made`")
    pit.work(DONE, task="/go")
    assert "forbidden by the rule" in server.requests[0].last

    pit.work(DONE, task="/etc/hosts says !`mkdir made`")
    assert server.requests[1].last == "/etc/hosts says !`mkdir made`"
    assert not (pit.root / "made").exists()


@pytest.mark.parametrize(
    ("body", "arguments", "filled"),
    [
        ("$1, $2, $3.", "a 'b c'", "a, b c, $3."),
        (r"awk \$1 on $1", "f", r"awk \$1 on f"),
        ("$0 then $1", "a b", "a then b"),
        ("$ARGUMENTS[1]", "a b", "b"),
        ("It costs $100 or $1.50: $ARGUMENTS", "it's $1", "It costs $100 or $1.50: it's $1"),
    ],
)
def test_arguments(body, arguments, filled):
    assert with_arguments(body, arguments) == filled


def test_a_mentioned_file_is_attached_but_never_a_secret(pit, server):
    pit.write("my notes.txt", "the notes")
    pit.write(".env", "TOKEN=abcdefgh12345678")

    pit.work(DONE, task='See @"my notes.txt", @calc.py, @.env and `@my` by me@calc.py')

    said = server.requests[0].last
    assert said.count("# @") == 2
    assert "the notes" in said
    assert "abcdefgh12345678" not in said
    assert any("@.env was not attached" in notice for notice in pit.notices())


@pytest.mark.parametrize(
    ("task", "offered"),
    [
        ("convert data.csv to Excel", ["xlsx"]),
        ("make the site accessible", ["a11y"]),
        ("go ahead and run it again", []),
        ("add a docstring to foo()", []),
    ],
)
def test_a_rare_word_is_enough_and_a_common_verb_is_not(pit, server, task, offered):
    hundred_skills(pit)
    more = {
        "xlsx": "Edit Excel sheets",
        "a11y": "Audit accessibility",
        "go-lint": "Lint Go",
        "add-route": "Add a route",
    }
    for name, description in more.items():
        skill(pit.root / ".agents/skills", name, description)
    pit.work(DONE, task=task)
    assert re.findall(r"^- ([\w-]+):", server.requests[0].last, re.M) == offered


def test_an_edited_skill_is_loaded_again_and_a_mistyped_one_gets_a_hint(pit, server):
    skill(pit.root / ".agents/skills", "release", body="Old.")
    pit.work(call("skill", name="release"), DONE)
    skill(pit.root / ".agents/skills", "release", body="New.")
    server.script(call("skill", name="release"), DONE)

    assert "Did you mean /release?" in pit.run("--continue", "/relase v2")["stderr"]
    assert pit.results()[1].endswith("New.")
