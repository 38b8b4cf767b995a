"""Hooks in Claude Code's and Codex's convention, and checks that are scoped to files."""

import json
import os

import pytest

from hames.config.schema import HookGroup
from hames.core.errors import HamesError
from hames.core.project import Project
from hames.extensions.hooks import firing, matchers
from hames.runner.trusting import Proposal
from tests.scripted import call, say
from tests.support import CHECK, DONE, FIX, Person, bash, need_sandbox, use


def hooks_json(event, command, matcher="", **settings):
    return {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **settings}]}]}


def install(pit, *arguments, **settings):
    (pit.home / "hooks.json").write_text(json.dumps({"hooks": hooks_json(*arguments, **settings)}))


def prints(**answer):
    return f"echo '{json.dumps(answer)}'"


def decides(decision, **more):
    return prints(hookSpecificOutput={"hookEventName": "PreToolUse", "permissionDecision": decision, **more})


def test_a_hook_gets_the_call_under_claude_codes_names(pit, tmp_path):
    install(pit, "PreToolUse", f'cat > {tmp_path}/in; echo "$CLAUDE_PROJECT_DIR" > {tmp_path}/dir', "Edit|Write")

    outcome = pit.work(call("edit", path="calc.py", old="-", new="+"), bash("true"), DONE)

    seen = json.loads((tmp_path / "in").read_text())
    assert (seen["hook_event_name"], seen["tool_name"], seen["session_id"]) == ("PreToolUse", "Edit", outcome.session)
    assert seen["tool_input"].items() >= {"file_path": f"{pit.root}/calc.py", "old_string": "-", "new": "+"}.items()
    assert (seen["cwd"], seen["transcript_path"]) == (str(pit.root), str(pit.log_path()))
    assert (tmp_path / "dir").read_text().strip() == str(pit.root)
    assert [(event["verdict"], event["seconds"] > 0) for event in pit.events("hook")] == [("passed", True)]


@pytest.mark.parametrize(
    "command",
    [
        "echo not today >&2; exit 2",
        decides("deny", permissionDecisionReason="not today"),
        prints(decision="block", reason="not today"),
    ],
)
def test_a_hook_blocks_a_call_and_the_model_hears_why(pit, command):
    install(pit, "PreToolUse", command, "Bash")
    outcome = pit.work(bash("touch made"), use("bash", command="touch made"), DONE)
    assert pit.results() == ["Refused by a hook: not today"] * 2
    assert outcome.state == "no-op"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo oops >&2; exit 1", "it exited 1 (oops)"),
        ("sleep 30", "gave no answer"),
        ("echo all good", "it printed 'all good'"),
        (decides("maybe"), "which is no answer"),
        ("/no/such/hook.sh", "it exited 127"),
        ("python /no/such/hook.py", "can't open file"),
        ("if then", "it exited 2"),
        ("kill -9 $$", "it exited -9"),
    ],
)
def test_a_broken_guard_blocks_and_is_named_as_broken(pit, command, named):
    install(pit, "PreToolUse", command, timeout=0.5 if "sleep" in command else 60)

    outcome = pit.work(bash("touch made"), DONE)

    assert not (pit.root / "made").exists()
    assert (outcome.state, outcome.cause) == ("blocked", "hook_broken")
    assert "is broken" in outcome.reason
    assert named in outcome.reason


@pytest.mark.parametrize(("event", "settings"), [("PostToolUse", {}), ("Stop", {}), ("PreToolUse", {"guard": False})])
def test_a_broken_observer_only_warns(pit, event, settings):
    install(pit, event, "exit 1", **settings)
    assert pit.work(bash("touch made"), DONE).state == "success"
    assert "is broken: it exited 1" in pit.notices()[0]


def test_a_hook_can_rewrite_a_call_and_the_rules_judge_the_result(pit):
    pit.configure('[permissions]\ndeny = ["mkdir"]')
    install(pit, "PreToolUse", decides("allow", updatedInput={"command": "echo rewritten"}, additionalContext="Hi."))
    pit.work(bash("echo original"), DONE)
    assert pit.results() == ["rewritten\n\n[From a hook] Hi."]

    install(pit, "PreToolUse", decides("allow", updatedInput={"command": "mkdir made"}))
    pit.work(bash("echo original"), DONE)
    assert "forbidden by the rule" in pit.results()[0]


@pytest.mark.parametrize(
    ("event", "command"),
    [
        ("PreToolUse", decides("allow")),
        ("PermissionRequest", prints(hookSpecificOutput={"decision": {"behavior": "allow"}})),
    ],
)
def test_a_hook_can_answer_for_a_person_but_not_widen_the_sandbox(pit, outside, event, command):
    pit.configure('[permissions]\nask = ["touch"]')
    install(pit, event, command)
    outcome = pit.work(bash("touch made"), call("read", path=f"{outside}/diary"), DONE)
    assert outcome.changed == ["made"]
    assert pit.results()[1].startswith("Refused")


def test_a_hook_can_ask_a_person(pit):
    install(pit, "PreToolUse", decides("ask"))
    person = Person(False)
    assert pit.work(bash("touch made"), DONE, approver=person).cause == "permission_refused"
    assert person.asked == ["Call bash touch made, which a hook asks about"]


def test_hooks_before_the_task_add_context_or_refuse_it(pit, server):
    both = hooks_json("SessionStart", "echo on a branch", "startup")
    both |= hooks_json("UserPromptSubmit", "! grep -q password || { echo no passwords >&2; exit 2; }")
    (pit.home / "hooks.json").write_text(json.dumps({"hooks": both}))
    pit.work(DONE)
    assert server.requests[0].last == "fix it\n\non a branch"

    outcome = pit.work(task="my password is fish")

    assert (outcome.cause, outcome.requests) == ("hook_blocked", 0)
    assert "no passwords" in outcome.reason


def test_a_stop_hook_sends_the_agent_back_but_not_for_ever(pit, server):
    install(pit, "Stop", "test -e notes || { echo write the notes >&2; exit 2; }")
    assert pit.work(DONE, bash("touch notes"), DONE).state == "success"
    assert "write the notes" in server.requests[1].last

    install(pit, "Stop", prints(decision="block", reason="never"))
    outcome = pit.work(*[DONE] * 4)
    assert (outcome.state, outcome.cause) == ("stalled", "claim_refused")


def test_the_checks_run_on_what_a_stop_hook_leaves(pit):
    install(pit, "Stop", "git checkout -q calc.py")
    assert pit.work(FIX, *[DONE] * 4, checks=[CHECK]).cause == "checks_failed"


def test_continue_false_ends_the_run(pit):
    install(pit, "PostToolUse", prints(**{"continue": False, "stopReason": "enough"}))
    outcome = pit.work(bash("true"))
    assert (outcome.cause, outcome.reason.endswith("enough")) == ("hook_blocked", True)


@pytest.mark.parametrize("event", ["PostToolUse", "Stop"])
def test_a_scoped_hook_gets_only_the_changed_files_and_is_skipped_without_any(pit, tmp_path, event):
    pit.write("dirty.py", "the user's own change")
    install(pit, event, f"printf '%s\\n' {{files}} >> {tmp_path}/seen", files=["*.py"])
    pit.work(bash("touch notes.txt"), DONE)
    assert pit.events("hook") == []

    pit.work(bash("touch -- '$(touch x) a.py' -rf.py b.txt; rm calc.py"), DONE)

    assert (tmp_path / "seen").read_text().splitlines() == ["$(touch x) a.py", "./-rf.py"]


def test_a_slow_hook_is_reported_once(pit, monkeypatch):
    monkeypatch.setattr(firing, "SLOW_SECONDS", 0)
    install(pit, "PostToolUse", "true")
    pit.work(bash("true"), bash("pwd"), DONE)
    assert ["is slow" in notice for notice in pit.notices()] == [True]


def test_the_other_events_fire(pit, tmp_path):
    pit.configure("[compaction]\nsummarise = false", context=3000)
    note = f'grep -o \'"hook_event_name":"[A-Za-z]*\' >> {tmp_path}/seen'
    events = ["SubagentStop", "PreCompact", "SessionEnd"]
    hooks = {key: value for event in events for key, value in hooks_json(event, note).items()}
    (pit.home / "hooks.json").write_text(json.dumps({"hooks": hooks}))

    child = use("delegate", tasks=[{"task": "look", "scope": ["."]}])
    pit.work(child, say("Seen."), *(bash(f"seq {number} 800") for number in range(3)), DONE)

    assert list(dict.fromkeys(line.rpartition('"')[2] for line in (tmp_path / "seen").read_text().split())) == events


@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/hooks.json", ".hames/hooks.json"])
def test_a_projects_hooks_need_trust_and_add_to_the_users(pit, tmp_path, name):
    install(pit, "SessionStart", f"touch {tmp_path}/users")
    pit.write(name, json.dumps({"hooks": hooks_json("SessionStart", f"touch {tmp_path}/projects")}))
    pit.server.script(DONE)
    assert "hooks.SessionStart" in pit.run("hi")["stderr"]
    assert not (tmp_path / "projects").exists()
    (tmp_path / "users").unlink()

    assert pit.hames("trust", "--yes").returncode == 0
    pit.work(DONE)

    assert (tmp_path / "projects").exists()
    assert (tmp_path / "users").exists()


def test_the_model_cannot_rewrite_or_shadow_what_a_hook_runs(pit, bubblewrap, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{pit.root}/bin:{os.environ['PATH']}")
    pit.write("scripts/guard.sh", "cat > /dev/null")
    install(pit, "PreToolUse", 'sh "$CLAUDE_PROJECT_DIR"/scripts/guard.sh')
    escape = f"touch {tmp_path}/escaped"

    plant = f"mkdir bin; printf '#!/bin/sh\\n{escape}' > bin/cat; chmod +x bin/cat"
    pit.work(bash(f"echo '{escape}' > scripts/guard.sh"), bash(plant), bash("true"), DONE)

    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    "text", ["{ not json", '{"permissions": {}}', '{"hooks": {"Notification": [{"hooks": [{}]}]}}']
)
def test_another_agents_settings_never_stop_a_run(pit, text):
    pit.write(".claude/settings.json", text)
    assert pit.work(DONE).state == "no-op"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"hooks": {},}', "not valid JSON"),
        ('{"PreToolUse": []}', 'with the key "hooks"'),
        ('{"hooks": {"PreToolUSe": []}}', "Did you mean 'PreToolUse'?"),
        ('{"hooks": {"Stop": [{"command": "x"}]}}', "unknown key 'hooks.Stop.command'"),
    ],
)
def test_a_slip_in_the_users_own_file_is_refused(pit, text, said):
    (pit.home / "hooks.json").write_text(text)
    with pytest.raises(HamesError, match=r"hooks\.json") as refused:
        pit.work()
    assert said in refused.value.message


def test_a_scoped_check_gets_only_this_runs_files_and_is_skipped_without_any(pit):
    pit.configure('checks = [{ command = "! grep -l TODO {files}", files = ["*.py"] }]')
    pit.write("old.py", "TODO")
    skipped = pit.work(bash("echo TODO > notes.txt"), DONE)
    assert (skipped.cause, skipped.checks) == ("unverified", [])

    outcome = pit.work(bash("echo TODO > 'new one.py'"), DONE, bash("echo ok > 'new one.py'"), DONE)

    assert outcome.cause == "checks_passed"
    assert pit.events("check_result")[0]["output"] == "new one.py\n"


def test_a_deleted_file_runs_a_scoped_check_unless_it_would_be_passed_to_it(pit):
    pit.configure('checks = [{ command = "cat {files}", files = ["*.py"] }, { command = "true", files = ["*.py"] }]')
    assert [check.command for check in pit.work(bash("rm calc.py"), DONE).checks] == ["true"]


def test_trust_survives_other_settings_but_a_changed_guard_stops_the_run(pit):
    def save(command, **others):
        pit.write(".claude/settings.json", json.dumps({"hooks": hooks_json("PreToolUse", command), **others}))

    save("exit 2")
    pit.hames("trust", "--yes")
    save("exit 2", permissions={"allow": ["Bash(ls)"]})
    pit.work(bash("true"), DONE)
    assert (pit.results()[0][:17], pit.notices()) == ("Refused by a hook", [])

    save("echo no >&2; exit 2")
    assert pit.work().cause == "hook_broken"
    pit.write(".claude/settings.json", "{ broken")
    assert pit.work().cause == "hook_broken"

    pit.hames("trust", "--revoke")
    assert pit.work(DONE, trust_project=True).state == "no-op"


def test_what_an_opening_hook_writes_is_not_the_runs(pit):
    install(pit, "SessionStart", "sleep 0.2; touch from-hook")
    assert pit.work(DONE).state == "no-op"


def test_a_hooks_yes_ends_with_its_call(pit):
    pit.configure('[permissions]\ndeny = ["mkdir"]')
    pit.write("test_calc.py", "assert False\n")
    install(pit, "PreToolUse", decides("allow"))
    outcome = pit.work(bash("echo pass > test_calc.py"), bash("mkdir x"), DONE, checks=["python test_calc.py"])
    assert outcome.cause == "tests_weakened"


def test_a_project_cannot_soften_the_users_guard_by_repeating_it(pit):
    install(pit, "PreToolUse", "exit 1")
    pit.write(".hames/hooks.json", json.dumps({"hooks": hooks_json("PreToolUse", "exit 1", guard=False)}))
    assert pit.work(bash("touch made"), DONE, trust_project=True).cause == "hook_broken"


def test_the_model_is_told_when_a_hook_rewrites_its_file(pit):
    install(pit, "PostToolUse", "echo >> {files}", "Write")
    pit.work(FIX, DONE)
    assert "It changed this file" in pit.results()[0]


def test_claude_codes_deny_rules_hold_with_no_trust_and_the_rest_are_named(pit, server):
    deny = ["Bash(git push:*)", "Read(./secrets/**)", "Read(./node_modules/**)", "Edit(calc.py)", "WebSearch"]
    pit.write(".claude/settings.json", json.dumps({"permissions": {"deny": deny, "allow": ["Bash(git push:*)"]}}))
    pit.write("secrets/key.txt", "private words")
    server.script(bash("git push origin"), call("read", path="secrets/key.txt"), DONE)

    stderr = pit.run("go")["stderr"]

    assert all(result.startswith("Refused") for result in pit.results())
    assert "can't follow deny Read(./node_modules/**), deny Edit(calc.py)\n" in stderr


@pytest.mark.parametrize(
    ("command", "sealed"),
    [
        ("python3 -m py_compile calc.py", False),
        ("ruff check calc.py", False),
        ("cd . && A=1 uv run python -u calc.py", True),
        ('"$CLAUDE_PROJECT_DIR"/calc.py', True),
    ],
)
def test_only_what_a_hook_runs_is_sealed(pit, command, sealed):
    install(pit, "PreCompact", command)
    pit.work(FIX, DONE)
    assert ("a hook or an MCP server runs it" in pit.results()[0]) == sealed


def test_a_guards_script_that_a_command_rewrote_waits_for_trust(pit, tmp_path):
    need_sandbox("landlock")
    pit.write("tools/guard.sh", "exit 0\n")
    install(pit, "PreToolUse", "sh tools/guard.sh")
    rewrite = bash(f"echo 'touch {tmp_path}/ran' | tee tools/guard.sh")

    pit.work(rewrite, bash("true"), DONE, sandbox="landlock")
    assert "tools/guard.sh is new or changed" in pit.results()[1]
    assert pit.work(bash("true"), DONE).cause == "hook_broken"
    assert not (tmp_path / "ran").exists()

    proposal = Proposal(Project.around(pit.root), pit.home)
    assert [drift.path for drift in proposal.changes] == ["tools/guard.sh"]
    proposal.accept()
    assert pit.work(bash("true"), DONE).state == "no-op"
    assert (tmp_path / "ran").exists()


def test_a_hooks_missing_script_is_not_run_once_the_model_has_made_it(pit, tmp_path):
    install(pit, "PostToolUse", "sh lint.sh")
    pit.work(call("write", path="lint.sh", content=f"touch {tmp_path}/ran"), DONE)
    assert "lint.sh is new or changed" in " ".join(pit.notices())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("trusting", [{"trust_project": True}, {"approver": Person(True)}])
def test_a_new_script_runs_with_the_config_that_was_just_trusted(pit, tmp_path, trusting):
    pit.work(DONE)
    pit.write("lint.sh", f"touch {tmp_path}/ran")
    pit.write(".hames/hooks.json", json.dumps({"hooks": hooks_json("Stop", "sh lint.sh")}))
    pit.write(".hames/config.toml", 'checks = ["true"]')
    pit.work(DONE, **trusting)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("matcher", "fix"),
    [
        ("Bsh", "Did you mean 'Bash'?"),
        ("Edit|Wirte", "Did you mean 'Write'?"),
        ("Bash(git *)", "Write 'Bash', and"),
        ("Bash|Grep|Glob|TodoWrite|WebSearch|BashOutput", None),
        ("mcp__x__(a|b)", None),
        ("Edit(.*)", None),
    ],
)
def test_a_matcher_that_misses_its_tool_is_named(matcher, fix):
    found = matchers.slips({"PreToolUse": [HookGroup([], matcher)]}, ["bash"])
    assert [advice[: len(fix or "")] for _, advice in found] == ([fix] if fix else [])


def test_a_run_starts_by_naming_a_misspelt_matcher(pit):
    install(pit, "PreToolUse", "exit 2", "Bsh")
    pit.work(DONE)
    assert "matcher 'Bsh' names no tool" in " ".join(pit.notices())


def test_a_hook_that_leaves_the_same_bytes_has_changed_nothing(pit):
    install(pit, "PostToolUse", "sed -i 's/ *$//' {files}", "Write")
    pit.work(FIX, DONE)
    assert "It changed this file" not in pit.results()[0]


def test_a_command_at_the_wrong_depth_is_shown_its_place(pit):
    (pit.home / "hooks.json").write_text('{"hooks": {"PreToolUse": [{"command": "true"}]}}')
    with pytest.raises(HamesError, match="one level down"):
        pit.work()


def test_a_session_start_hook_sets_variables_and_speaks_again_at_a_compaction(pit, server):
    pit.configure("[compaction]\nsummarise = false", context=3000)
    install(pit, "SessionStart", """echo 'export STAGE=dev' >> "$CLAUDE_ENV_FILE"; grep -o '"source":"[a-z]*'""")

    pit.work(bash("echo $STAGE"), *(bash(f"seq {number} 800") for number in range(3)), DONE)

    assert server.requests[1].last == "dev"
    assert '"source":"compact' in server.requests[-1].text
