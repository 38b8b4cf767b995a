"""What code labels, and the near misses that it must leave alone."""

import json
import subprocess
import sys

import pytest

from tests.mcp_servers import quick_server
from tests.scripted import Call, Fail, Turn, Usage, call, say
from tests.support import CHECK, DONE, FIX, bash, toml_value, use

MALFORMED = Turn(calls=[Call("bash", '{"command": ls}')])
OVERFLOW = Fail(400, {"error": {"message": "prompt is too long", "code": "context_length_exceeded"}})
GIVE_UP = call("blocked", reason="I can't go on.")
LOOK = use("mcp__tracker__look")
WRONG_FIX = call("write", path="calc.py", content="def add(a, b):\n    return a * b\n")

MODEL = "model—tool · fault:model"
TOOL = "harness—mcp · fault:tool"
HARNESS = "model—context · fault:harness"
EVAL = "harness—check · fault:eval"


def ending(pit, *steps, **options):
    pit.server.drop_script()
    outcome = pit.work(*steps, **options)
    return outcome.cause, outcome.fault and outcome.fault.label


def varied(times):
    return [call("bash", cmd=f"echo {number}") for number in range(times)]


def working(times):
    return [bash(f"echo {number}") for number in range(times)]


def serve(pit, *quirks, **settings):
    pit.configure(f"mcp = {toml_value({'tracker': quick_server(3, *quirks) | {'timeout': 0.5} | settings})}")


def answer_with(**reply):
    return use("mcp__tracker__look", reply=json.dumps(reply))


def test_a_loop_of_malformed_calls_is_the_models(pit, server):
    server.script(bash("ls"), *[MALFORMED] * 5)

    outcome = pit.run("fix it")

    note = "it ended on 5 turns of malformed tool calls"
    assert (outcome["cause"], outcome["fault"]) == ("loop", {"edge": "model—tool", "side": "model", "note": note})
    said = f"The fix belongs in the prompt or seat. `hames faults` lists this run as {MODEL} ({note})."
    assert outcome["stderr"].splitlines().count(said) == 1
    assert pit.events("outcome")[0]["outcome"]["fault"] == outcome["fault"]


def test_each_wire_shows_arguments_that_do_not_fit(pit, wire):
    pit.configure(wire=wire)

    assert ending(pit, *[call("read", file="calc.py")] * 5) == ("loop", MODEL)


@pytest.mark.parametrize(
    ("steps", "options", "cause"),
    [
        ([call("grep", pattern="add")] * 5, {}, "loop"),
        ([call("use_tool", tool="fetch")] * 5, {}, "loop"),
        ([bash("ls"), *varied(3)], {"max_turns": 4}, "turn_limit"),
        ([*varied(3), GIVE_UP], {}, "agent_blocked"),
        ([bash("ls"), MALFORMED, *[DONE] * 4], {"checks": [CHECK]}, "checks_failed"),
    ],
)
def test_malformed_calls_that_it_never_got_past(pit, steps, options, cause):
    assert ending(pit, *steps, **options) == (cause, MODEL)


@pytest.mark.parametrize(
    ("steps", "options", "cause"),
    [
        ([MALFORMED, *[bash("ls")] * 5], {}, "loop"),
        ([*varied(3), WRONG_FIX, *[DONE] * 4], {"checks": [CHECK]}, "checks_failed"),
        ([WRONG_FIX, MALFORMED, *[DONE] * 4], {"checks": [CHECK]}, "checks_failed"),
        ([bash("ls"), MALFORMED] * 5, {}, "loop"),
        ([Turn(calls=[*MALFORMED.calls, *bash("ls").calls])] * 5, {}, "loop"),
        ([call("read", path="missing.py")] * 5, {}, "loop"),
        ([*varied(3), *[say("again " * 2000)] * 2], {}, "loop"),
        ([Turn(calls=MALFORMED.calls, stop="length")] * 2, {"max_turns": 2, "checks": [CHECK]}, "turn_limit"),
        ([Turn(calls=MALFORMED.calls, stop="length")] * 3, {}, "output_limit"),
        ([MALFORMED], {"max_turns": 1}, "turn_limit"),
        ([*working(4), *varied(3)], {"max_turns": 7}, "turn_limit"),
        ([MALFORMED, GIVE_UP], {}, "agent_blocked"),
        ([*varied(3), Fail(401)], {}, "provider_refused"),
        ([*varied(3), FIX, DONE], {"checks": [CHECK]}, "checks_passed"),
        ([*varied(3), DONE], {}, "no_changes"),
    ],
)
def test_malformed_calls_that_did_not_end_the_run(pit, steps, options, cause):
    assert ending(pit, *steps, **options) == (cause, None)


def test_money_is_the_models_waste_only_if_no_turn_was_sound(pit):
    pit.configure(max_output=256)
    dear = Turn(calls=MALFORMED.calls, usage=Usage(input=100_000))

    assert ending(pit, *varied(2), dear, max_usd=0.05) == ("cost_limit", MODEL)
    assert ending(pit, bash("ls"), *varied(2), dear, max_usd=0.05) == ("cost_limit", None)


def test_an_earlier_runs_calls_are_no_evidence(pit):
    assert ending(pit, *varied(3), max_turns=3) == ("turn_limit", MODEL)

    assert pit.resume(GIVE_UP).fault is None


def test_a_call_that_a_hook_spoils_is_not_the_models(pit):
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": {"command": ["ls"]}}
    hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': answer})}'"}
    (pit.home / "hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))

    assert ending(pit, *[bash("ls")] * 5) == ("loop", None)
    assert pit.results()[0].startswith("Not run")


def test_in_guided_mode_the_calls_are_not_the_models(pit):
    pit.configure(guided=True)

    assert ending(pit, *[say("Not an action.")] * 3, max_turns=3) == ("turn_limit", None)
    assert [result["flaw"] for result in pit.events("result")] == ["malformed_call"] * 3


def test_a_servers_bad_json_is_the_tools(pit, server):
    serve(pit, "cuts:tools/call")
    server.script(call("find_tool", query="look"), LOOK, GIVE_UP)

    outcome = pit.run("fix it")

    note = "it ended on 1 turn of bad JSON from an MCP server"
    assert outcome["fault"] == {"edge": "harness—mcp", "side": "tool", "note": note}
    assert "'tracker' sent a message that is not valid JSON-RPC" in pit.results()[1]


@pytest.mark.parametrize(
    ("quirk", "steps", "cause"),
    [
        ("raw", [answer_with(result={"content": 7})] * 6, "loop"),
        ("raw", [answer_with(result=7), GIVE_UP], "agent_blocked"),
        ("cuts:tools/list", [call("find_tool", query="look"), GIVE_UP], "agent_blocked"),
        ("cuts:initialize", [LOOK] * 5, "loop"),
    ],
)
def test_wherever_the_bad_json_comes(pit, quirk, steps, cause):
    serve(pit, quirk, connect_timeout=2)

    assert ending(pit, *steps) == (cause, TOOL)


@pytest.mark.parametrize(
    ("quirks", "steps"),
    [
        (["raw"], [answer_with(result={"content": 7}), bash("ls")]),
        (["raw"], [answer_with(result={"content": [], "isError": True})]),
        (["raw"], [answer_with(error={"code": -32700, "message": "Parse error"})]),
        (["raw"], [answer_with(result=7), LOOK]),
        (["raw", "chatty"], [LOOK]),
        ([], [use("mcp__tracker__exit")]),
    ],
    ids=["worked around", "an error", "our JSON", "then only slow", "a log and no answer", "it exits"],
)
def test_a_server_that_fails_otherwise_is_left_to_a_person(pit, quirks, steps):
    serve(pit, *quirks)

    assert ending(pit, *steps, GIVE_UP) == ("agent_blocked", None)
    assert pit.events("result")[0]["failed"]


def test_an_overflow_is_the_harnesss(pit, wire):
    pit.configure(wire=wire)

    assert ending(pit, bash("ls"), OVERFLOW) == ("context_limit", HARNESS)


def test_an_overflow_that_compaction_cured_explains_nothing(pit, server):
    def forgetting(request):
        server.forget()
        return OVERFLOW

    noisy = [bash(f"seq {number}000 {number}999") for number in range(1, 9)]

    assert ending(pit, *noisy, forgetting, *[bash("ls")] * 5) == ("loop", None)
    assert pit.events("overflowed")


def test_a_subagents_overflow_is_not_its_parents(pit):
    delegate = use("delegate", tasks=[{"task": "Look", "scope": ["."], "role": "explore"}])

    assert ending(pit, delegate, OVERFLOW, GIVE_UP) == ("agent_blocked", None)
    assert pit.events("child_outcome")[0]["outcome"]["fault"]["side"] == "harness"
    assert [run["cause"] for run in json.loads(pit.hames("faults", "--json").stdout)["runs"]] == ["agent_blocked"]


@pytest.mark.parametrize("check", ["no-such-runner calc.py", "python -S -m pytest", "./check.sh"])
def test_a_check_that_cannot_start_is_the_evals(pit, check):
    pit.write("check.sh", "exit 0\n")

    assert ending(pit, MALFORMED, FIX, DONE, checks=[check]) == ("check_cannot_start", EVAL)


@pytest.mark.parametrize(
    "steps",
    [[bash("rm check.sh")], [bash("chmod -x check.sh")], [DONE, bash("chmod -x bin/runner")]],
    ids=["deleted", "not executable", "it started before"],
)
def test_a_check_that_the_worker_broke_is_not(pit, steps):
    pit.write(".gitignore", "bin\n")
    pit.write("bin/runner", "exit 1\n").chmod(0o755)
    pit.write("check.sh", "bin/runner\n").chmod(0o755)

    assert ending(pit, *steps, DONE, checks=["./check.sh"]) == ("check_cannot_start", None)


def test_nor_one_whose_command_the_worker_may_have_changed(pit):
    edit = call("write", path="package.json", content='{"scripts": {"test": "jestt"}}')
    check = "$(grep -o jestt package.json)"

    assert ending(pit, edit, DONE, checks=[check]) == ("check_cannot_start", None)


def test_a_run_that_succeeds_does_not_load_any_of_this(pit, server):
    server.script(FIX, DONE)
    script = "import hames, sys; print(hames.run('fix it').state, [name for name in sys.modules if '.faults' in name])"

    assert subprocess.check_output([sys.executable, "-c", script], cwd=pit.root, text=True) == "success []\n"
