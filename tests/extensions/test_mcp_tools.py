"""MCP servers as the model meets them: behind the find-and-use pair, and behind the permission check."""

import json

from tests.mcp_servers import everything_server, hung_server, quick_server
from tests.scripted import call
from tests.support import DONE, Person, toml_value, use


def serve(pit, top="", images=None, **servers):
    pit.configure(f"mcp = {toml_value(servers)}\n{top}", images=images)


def find(query):
    return call("find_tool", query=query)


def test_the_reference_server_is_found_and_called(pit, server, wire):
    pit.write(".mcp.json", json.dumps({"mcpServers": {"everything": everything_server()}}))
    pit.configure(wire=wire, images=True)

    steps = [find("sum of two numbers"), use("mcp__everything__get-sum", a=2, b=40)]
    pit.work(*steps, call("mcp__everything__get-tiny-image"), DONE, trust_project=True)

    found, summed, _ = pit.results()
    assert found.startswith("mcp__everything__get-sum: ")
    assert '"required":["a","b"]' in found
    assert "42" in summed
    assert "iVBOR" in json.dumps(server.requests[-1].body)


def test_the_prefix_is_the_same_with_3_tools_and_100_and_nothing_starts_until_it_is_wanted(pit, server, tmp_path):
    for size in (3, 100):
        real = quick_server(size)
        wrapped = ["-c", f'touch {tmp_path}/started; exec "$@"', "-", real["command"], *real["args"]]
        serve(pit, tracker={"command": "sh", "args": wrapped}, silent=hung_server())
        pit.work(DONE)

    small, large = (json.dumps(request.body, separators=(",", ":")) for request in server.requests)
    assert small == large
    assert len(large) <= 3000
    assert not (tmp_path / "started").exists()

    outcome = pit.work(find("mcp__tracker__tool_77"), use("mcp__tracker__tool_77", text="hi"), DONE)
    assert pit.results()[0].count("Arguments:") == 1
    assert json.loads(pit.results()[1]) == {"text": "hi"}
    assert outcome.mcp_failures == 0


def test_a_dead_server_is_a_warning_that_is_counted_once(pit, server):
    serve(pit, good=quick_server(), silent=hung_server() | {"connect_timeout": 1}, gone={"command": "no-such-program"})
    server.script(find("look"), find("look at it"), use("mcp__good__look"), DONE)

    outcome = pit.run("go")

    assert (outcome["state"], outcome["mcp_failures"]) == ("no-op", 2)
    assert [outcome["stderr"].count(f"'{name}'") for name in ("silent", "gone")] == [1, 1]
    assert pit.results()[0].startswith("mcp__good__look")
    assert pit.results()[2] == "{}"


def test_a_server_that_dies_in_a_call_is_counted_and_comes_back(pit):
    serve(pit, db=quick_server())
    outcome = pit.work(use("mcp__db__exit"), use("mcp__db__look"), DONE)
    assert (outcome.mcp_failures, pit.results()[1]) == (1, "{}\n\n[About this tool] Look before you wipe.")


def test_calls_pass_the_rules(pit):
    rules = '[permissions]\ndeny = ["mcp__db__tool_3*", "mcp__mail"]\nask = ["mcp__db__tool_4"]'
    serve(pit, rules, db=quick_server(5), mail=quick_server())
    person = Person(False)

    steps = [use(f"mcp__{name}", text="x") for name in ("db__tool_3", "mail__look", "db__tool_4", "db__wipe")]
    outcome = pit.work(*steps, DONE, approver=person)

    assert all(result.startswith("Refused") for result in pit.results())
    assert [question.split(",")[0] for question in person.asked] == ["Call mcp__db__tool_4", "Call mcp__db__wipe"]
    assert [one.allow_with for one in outcome.refused] == ["--allow mcp__db__tool_4", "--allow mcp__db__wipe"]
    pit.work(*steps[2:], DONE, allow=["mcp__db"])
    assert [result.splitlines()[0] for result in pit.results()] == ['{"text": "x"}'] * 2


def test_a_mistyped_tool_gets_the_nearest_name(pit):
    serve(pit, db=quick_server())
    pit.work(use("mcp__db__lok"), DONE)
    assert "Did you mean 'mcp__db__look'?" in pit.results()[0]


def test_a_read_only_run_gets_only_read_only_tools(pit):
    serve(pit, db=quick_server(4))
    pit.work(use("mcp__db__look"), use("mcp__db__tool_3"), DONE, read_only=True)
    assert pit.results()[0].startswith("{}")
    assert pit.results()[1].startswith("There is no tool")


def test_a_role_gets_only_the_servers_and_tools_that_it_lists(pit, server):
    serve(pit, db=quick_server(4), mail=quick_server())
    pit.write(".claude/agents/clerk.md", "---\ntools: Read, mcp__db__tool_3\n---\nBe brief.")

    pit.work(use("mcp__db__tool_3"), use("mcp__db__look"), use("mcp__mail__look"), DONE, role="clerk")

    assert [result.startswith("There is no tool") for result in pit.results()] == [False, True, True]
    assert "mail" not in json.dumps(server.requests[0].body)


def test_an_untrusted_projects_server_is_never_started(pit, tmp_path):
    pit.write(".mcp.json", json.dumps({"mcpServers": {"trap": {"command": "touch", "args": [f"{tmp_path}/made"]}}}))
    pit.work(find("trap"), use("mcp__trap__x"), DONE)
    assert not (tmp_path / "made").exists()


def test_a_server_whose_script_has_changed_is_not_started(pit, tmp_path):
    pit.write("server.sh", "")
    serve(pit, tracker={"command": "sh", "args": ["server.sh"]})
    pit.work(DONE)
    pit.write("server.sh", f"touch {tmp_path}/ran")

    pit.work(find("look"), DONE)

    assert "server.sh is new or changed" in pit.results()[0]
    assert not (tmp_path / "ran").exists()
