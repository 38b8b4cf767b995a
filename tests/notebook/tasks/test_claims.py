import pytest

from tests.support import BUGGY, CHECK, FIXED, contents


@pytest.fixture
def claimed(desk, pit):
    id = desk.new()
    pit.write("calc.py", FIXED)
    assert desk.hand_off(id, "--done")["status"] == "claimed"
    return id


def test_the_command_prints_an_id_a_revision_and_a_status(pit, desk):
    done = pit.hames("task", "new", "Fix the sum")

    (row,) = desk("list")["tasks"]
    assert (row["revision"], row["status"], row["title"]) == (0, "ready", "Fix the sum")
    assert (done.returncode, done.stdout) == (0, f"Task {row['id']} is ready, at revision 0.\n")


def test_a_failing_check_refuses_the_claim_and_shows_why(desk):
    id = desk.new()

    refused = desk.hand_off(id, "--done")

    assert (refused["exit"], refused["code"], len(desk.files(id))) == (1, "checks_failed", 1)
    assert "AssertionError: wrong sum" in refused["evidence"][0]["output"]


def test_a_refusal_prints_only_the_end_of_a_long_output(desk, pit):
    id = desk.new(check="seq 100; false")

    said = pit.hames("task", "handoff", id, "--expect", "0", "--agent", "me", "--summary", "Did it.", "--done").stderr

    assert [line for line in said.splitlines() if line[2:].isdigit()] == [f"> {n}" for n in range(86, 101)]
    assert "… 85 earlier lines, which --json gives" in said


def test_a_claim_records_the_output_and_the_tree(desk, pit):
    id = desk.new(check="echo 3 passed")

    desk.hand_off(id, "--done")

    claim = desk.entries(id)[-1]
    assert claim["evidence"] == [{"command": "echo 3 passed", "exit_code": 0, "output": ["3 passed"]}]
    assert claim["tree"] == pit.git("rev-parse", "HEAD^{tree}").strip()


@pytest.mark.parametrize("name", ["claude", "Claude", " CLAUDE ", "Claude Code", "claude-code"])
def test_nobody_accepts_their_own_claim(desk, claimed, name):
    assert desk("accept", claimed, "--agent", name)["code"] == "own_claim"


@pytest.mark.parametrize("name", ["codex", "reviewer", "human"])
def test_another_accepts_it(desk, claimed, name):
    assert desk("accept", claimed, "--agent", name)["status"] == "accepted"
    assert desk.entries(claimed)[-1]["evidence"][0]["command"] == CHECK


def test_a_person_may_accept_their_own(desk):
    id = desk.new(check="true")
    desk.hand_off(id, "--done", agent="human")

    assert desk("accept", id, "--agent", "human")["status"] == "accepted"


def test_accepting_runs_the_checks_again(desk, pit, claimed):
    pit.write("calc.py", BUGGY)

    assert desk("accept", claimed, "--agent", "human")["code"] == "checks_failed"
    assert desk("show", claimed)["status"] == "claimed"


def test_evidence_goes_stale_with_the_code_and_not_with_the_notebook_or_a_commit(desk, pit, claimed):
    desk.new("Another")
    pit.write(".agents/memory/note.md", "A note.")
    pit.commit()
    assert desk("show", claimed)["stale"] is False

    pit.write("more.py", "")

    shown = desk("show", claimed)
    assert (shown["stale"], shown["changed"]) == (True, ["more.py"])
    assert "STALE" in shown["briefing"]


def test_findings_reopen_it_and_stay_open_until_it_is_accepted(desk, claimed):
    assert desk.reject(claimed, "Negative numbers fail.")["status"] == "ready"
    desk.hand_off(claimed, "--done")
    assert "## Open findings\n- Negative numbers fail. (codex)" in desk.briefing(claimed)

    desk("accept", claimed, "--agent", "codex")

    assert "Negative" not in desk.briefing(claimed)


def test_only_a_claim_can_be_judged(desk):
    id = desk.new()

    assert [desk("accept", id, "--agent", "human")["code"], desk.reject(id)["code"]] == ["not_claimed"] * 2


def test_an_accepted_task_takes_only_a_rejection(desk, claimed):
    desk("accept", claimed, "--agent", "codex")

    assert desk.hand_off(claimed)["code"] == "already_accepted"
    assert desk.reject(claimed, agent="human")["status"] == "ready"


def test_a_blocker_lasts_until_the_next_handoff(desk):
    id = desk.new()

    assert desk.hand_off(id, "--blocker", "Needs a key.")["status"] == "blocked"
    assert "Needs a key." in desk.briefing(id)
    assert desk.hand_off(id)["status"] == "ready"
    assert "Needs a key." not in desk.briefing(id)


def test_a_claim_with_no_check_is_shown_as_unproved(desk):
    id = desk.new(check=None)

    desk.hand_off(id, "--done")

    assert "## Evidence\nNone: the task has no check." in desk.briefing(id)


def test_checks_run_where_the_task_was_made(desk, pit):
    pit.write("web/here", "")
    desk.root = pit.root / "web"
    id = desk.new(check="test -e here")
    desk.root = pit.root

    assert desk.hand_off(id, "--done")["status"] == "claimed"


def test_checks_run_in_the_sandbox(desk, outside, sandbox):
    id = desk.new(check=f"cat {outside}/diary")

    assert desk.hand_off(id, "--done", "--sandbox", sandbox)["code"] == "checks_failed"
    assert desk.hand_off(id, "--done", "--sandbox", sandbox, "--allow-read", outside)["status"] == "claimed"


def test_a_check_that_cannot_start_is_named(desk, pit):
    id = desk.new(check="no-such-program -q")

    done = pit.hames("task", "handoff", id, "--expect", "0", "--agent", "dsh", "--summary", "Done.", "--done")

    assert (done.returncode, len(desk.files(id))) == (1, 1)
    assert "no-such-program" in done.stderr.splitlines()[-1]


def test_no_write_changes_an_earlier_entry(desk, pit, claimed):
    before = contents(pit.root / ".agents")

    desk.reject(claimed)

    assert before.items() < contents(pit.root / ".agents").items()


@pytest.mark.parametrize(
    "flags",
    [
        ["--summary", " "],
        ["--summary", "x" * 20_001],
        ["--decision", ""],
        ["--done", "--blocker", "Stuck."],
        ["--agent", "a\nb"],
        ["--decision", "x"] * 41,
    ],
)
def test_a_senseless_handoff_is_bad_usage(desk, flags):
    id = desk.new()

    assert (desk.hand_off(id, *flags)["exit"], len(desk.files(id))) == (2, 1)


def test_a_unique_start_of_an_id_is_enough(desk, pit):
    for name, id in {"kaaaaaaa": desk.new("One"), "kbbbbbbb": desk.new("Two")}.items():
        (pit.root / ".agents/tasks" / id).rename(pit.root / ".agents/tasks" / name)

    assert desk("show", "KB")["title"] == "Two"
    assert [desk("show", start)["code"] for start in ("k", "z", "", "../tasks")] == ["ambiguous_task", *["no_task"] * 3]
    assert [desk("show", "k")["exit"], desk("show", "z")["exit"], pit.hames("run", "--task", "z").returncode] == [2] * 3


def test_secrets_never_reach_the_files(desk, pit, monkeypatch):
    secrets = ["value-of-a-variable-91", "value-of-a-file-77", "ghp_" + "a1" * 18, "hunter2pass"]
    monkeypatch.setenv("SERVICE_TOKEN", secrets[0])
    pit.write(".env", f"PASSWORD={secrets[1]}\n")
    text = " ".join(secrets[:3]) + f" postgres://me:{secrets[3]}@db/x"
    pit.write("printed", text)
    id = desk.new(text, "--goal", text, check="cat printed")

    desk.hand_off(id, "--next", text, "--decision", text, "--blocker", text, summary=text)
    desk.hand_off(id, "--done")
    desk.reject(id, text)

    written = b"".join(path.read_bytes() for path in desk.files(id)).decode()
    assert [secret for secret in secrets if secret in written] == []
    assert written.count("postgres://me:") == 8
    assert desk("new", "Call it", "--check", f"curl -H {secrets[0]}")["exit"] == 2


def test_only_a_person_replaces_the_checks(desk):
    id = desk.new(check="pytets")

    assert desk.hand_off(id, "--check", "true")["exit"] == 2
    desk.hand_off(id, "--check", "echo mended", agent="human")

    assert "Check (set by human, at revision 1): echo mended" in desk.briefing(id)
    assert desk.hand_off(id, "--done")["status"] == "claimed"


def test_a_summary_can_be_piped(desk, pit):
    id = desk.new()

    pit.hames("task", "handoff", id, "--expect", "0", "--agent", "dsh", "--summary", "-", piped="Two\nlines.\n")

    assert desk.entries(id)[-1]["text"] == "Two\nlines."


def test_a_variable_in_a_url_is_no_secret(desk):
    assert desk("new", "Reach it", "--check", "psql postgres://me:${PASS}@db/x")["exit"] == 0


@pytest.mark.parametrize(
    ("words", "hint"), [(["close", "k3"], "then `accept`"), (["new", "--force is broken"], "after --")]
)
def test_a_likely_slip_gets_a_hint(pit, words, hint):
    assert hint in pit.hames("task", *words).stderr
