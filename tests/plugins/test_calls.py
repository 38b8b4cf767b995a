"""A call's way through the rules, the policies and the tool, and what comes back."""

import base64
import hashlib

from tests.scripted import call
from tests.support import BUGGY, DONE, FIX, bash

SCHEMA = "{'type': 'object', 'properties': {'path': {'type': 'string'}}, 'required': ['path']}"
SAVE = f"""
def save(arguments, context):
    path = context.path(arguments.pop("path"), write=True)
    path.write_bytes(bytes.fromhex(arguments["hex"]))
    return Result("Saved.", artifacts=[path])

SAVE = tool("save", save, parameters={SCHEMA})
"""
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def save(path, data=b"x"):
    return call("save", path=path, hex=data.hex())


def test_rules_judge_a_tool_by_its_name(pit, play, install):
    install(tools="[tool('lab_burn', on_demand=True), tool('mix')]")
    pit.configure("[permissions]\ndeny = ['lab_*']\nask = ['mix']")
    outcome = play(call("use_tool", name="lab_burn", arguments={}), call("mix"), DONE)
    assert pit.results()[0] == "Refused: lab_burn is forbidden by the rule deny = 'lab_*'."
    assert [one["allow_with"] for one in outcome["refused"]] == ["--allow mix"]
    play(call("mix"), DONE, flags=["--allow", "mix"])
    assert pit.results() == ["ran"]


def test_a_policy_sees_built_in_tools_but_cannot_change_a_call(pit, play, install):
    install(policy="f'no {tool} of calc.py' if 'calc.py' in str(arguments) else arguments.clear()")
    play(FIX, bash("rm calc.py"), bash("echo free"), DONE)
    refusals = [f"Refused by the plugin 'demo': no {tool} of calc.py" for tool in ("write", "bash")]
    assert [result.strip() for result in pit.results()] == [*refusals, "free"]
    assert pit.read("calc.py") == BUGGY


def test_a_policy_that_fails_refuses(pit, play, install):
    install(policy="sys.exit(0) if tool == 'bash' else arguments['nothing']")
    outcome = play(FIX, bash("rm calc.py"), DONE)
    assert ["its policy is broken" in result for result in pit.results()] == [True, True]
    assert "The plugin 'demo' refused a call" in outcome["stderr"]
    assert pit.read("calc.py") == BUGGY


def test_malformed_arguments_reach_neither_policy_nor_tool(pit, play, install):
    install(SAVE, tools="[SAVE]", policy="arguments['path'].startswith('x') and 'no'")
    play(call("save"), call("save", path=3), DONE)
    assert pit.results() == [
        "Not run: 'path' is a required property, at $.",
        "Not run: 3 is not of type 'string', at $.path.",
    ]


def test_a_tool_that_misbehaves_costs_only_its_call(pit, install):
    bodies = ["1 / 0", "sys.exit(2)", "{'a': 1}", "Result('', failed=True)", "Result('Made.', artifacts=['gone.svg'])"]
    install(tools=f"[{', '.join(f'''tool('t{n}', lambda a, c: {body})''' for n, body in enumerate(bodies))}]")
    pit.server.script(*(call(f"t{n}") for n in range(len(bodies))), DONE)
    assert pit.hames("run", "do it").returncode == 0
    assert pit.results() == [
        "t0 failed: ZeroDivisionError: division by zero",
        "t1 failed: SystemExit: 2",
        "t2 failed: TypeError: it must return a str or a Result, not dict",
        "(no output)",
        "Made.\n[The artifact gone.svg was not kept. It is not on disk, or is over 100 MiB.]",
    ]


def test_the_time_limit_ends_a_policy_that_hangs(play, install):
    install(policy="time.sleep(600)")
    assert play(FIX, flags=["--max-seconds", "1.5"])["cause"] == "time_limit"


def test_paths_are_held_to_the_boundary_and_the_scope(pit, play, install, outside):
    install(SAVE, tools="[SAVE, tool('leak', lambda arguments, context: Result('Here.', artifacts=['link']))]")
    (pit.root / "link").symlink_to(outside / "diary")
    play(save("link"), save("calc.py"), call("leak"), save("out.txt"), DONE, flags=["--scope", "out.txt"])
    assert ["Refused" in result for result in pit.results()] == [True, True, True, False]
    assert ((outside / "diary").read_text(), pit.read("calc.py")) == ("private words\n", BUGGY)
    assert [event["path"] for event in pit.events("artifact")] == ["out.txt"]


def test_state_lasts_for_the_session_and_a_failed_close_loses_nothing(pit, play, install):
    source = """
    def tally(arguments, context):
        if not context.state:
            context.on_close(lambda: (context.project / "closed").write_text(str(context.state["calls"])))
            context.on_close(lambda: 1 / 0)
        context.state["calls"] = context.state.get("calls", 0) + 1
        return "Counted."
    """
    install(source, tools="[tool('tally', tally)]")
    outcome = play(call("tally"), call("tally", again=True), DONE)
    assert (pit.read("closed"), outcome["exit"]) == ("2", 0)
    assert "The plugin 'demo' failed to close: ZeroDivisionError" in outcome["stderr"]


def test_artifacts_are_copied_logged_and_shown(pit, play, install, wire):
    install(SAVE, tools="[SAVE]")
    pit.configure(wire=wire, images=True)
    outcome = play(save("plot.png", PNG[:40]), save("plot.png", PNG), DONE)

    assert pit.results() == ["Saved.", "Saved."]
    assert base64.b64encode(PNG).decode() in str(pit.server.requests[-1].body)
    shown = pit.hames("sessions", "show", outcome["session"]).stdout
    for event, data in zip(pit.events("artifact"), [PNG[:40], PNG], strict=True):
        copy = pit.log_path().with_suffix("") / event["copy"]
        assert (copy.read_bytes(), event["sha256"]) == (data, hashlib.sha256(data).hexdigest())
        assert f"plot.png, kept as {copy}" in shown
