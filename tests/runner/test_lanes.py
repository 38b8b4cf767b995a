"""Lanes: a child with tools that its parent never carries, and the directions that wait for a person's pick."""

import json

import pytest

from tests.mcp_servers import quick_server
from tests.scripted import Fail, call, say
from tests.support import DONE, bash, toml_value, use

BUTTON = call("write", path="ui/button.css", content="red")
LANE = use("lane", name="design", brief="Develop and compare several approaches to the page.", references=["calc.py"])


@pytest.fixture(autouse=True)
def design(pit):
    pit.configure(f'mcp.figma = {toml_value(quick_server())}\n[lanes.design]\nservers = ["figma"]\npaths = ["ui/**"]')


def draw(*names, number=1):
    make = "mkdir -p $d; echo Make it $n. > $d/direction.md; echo '<p>' > $d/preview.html"
    return bash(f"for n in {' '.join(names)}; do d=.agents/lanes/design/{number}/$n; {make}; done")


def test_the_lane_has_servers_that_its_parent_never_carries(pit, server):
    look = use("mcp__figma__look")

    outcome = pit.work(look, LANE, look, draw("bold", "calm"), say("Two directions."), BUTTON, DONE)

    parent, child = server.requests[-1], server.requests[-3]
    assert "figma" not in json.dumps(parent.body["tools"])
    assert parent.results[0].startswith("There is no tool")
    assert child.results[0].startswith("{}")
    assert "References: calc.py" in child.text
    assert "waits until a person has picked" in parent.results[2]
    assert (outcome.state, outcome.cause) == ("blocked", "pick_needed")
    assert ".agents/lanes/design/1/calm/preview.html" in outcome.reason


def test_a_pick_opens_the_paths_and_is_a_contract_in_the_brief(pit, server):
    pit.work(LANE, draw("bold", "calm"), DONE, DONE)
    pit.write(".agents/lanes/design/1/calm/direction.md", "Changed afterwards.")
    assert "2. calm: Make it calm." in pit.hames("lane", "list").stdout

    assert pit.hames("lane", "pick", "Calm").returncode == 0
    outcome = pit.resume(BUTTON, DONE, say("VERDICT: PASS"), review=True)

    assert (outcome.state, pit.read("ui/button.css")) == ("success", "red")
    assert "Make it calm." in pit.events("run")[-1]["brief"]["contract"]
    for request in server.requests[-2:]:  # the builder and the reviewer
        assert request.text.count("Make it calm.") == 1

    assert pit.hames("lane", "pick", "--clear").returncode == 0
    assert pit.work(BUTTON, DONE).cause == "pick_needed"


def test_the_shell_cannot_get_round_the_wait(pit, server):
    outcome = pit.work(bash("mkdir ui; touch ui/a.css other"), DONE, bash("rm -r ui"), DONE)
    assert "wait until a person has picked" in server.requests[2].last
    assert (outcome.cause, outcome.changed) == ("pick_needed", ["other"])


def test_other_work_does_not_wait(pit):
    assert pit.work(bash("touch other"), DONE).state == "success"


def test_a_lane_must_leave_two_or_three_directions_with_previews(pit, server):
    no_preview = bash("mkdir .agents/lanes/design/1/b; echo b > .agents/lanes/design/1/b/direction.md")
    server.script(draw("a"), DONE, no_preview, DONE, call("write", path="calc.py", content=""), draw("b"), DONE)

    done = pit.hames("lane", "run", "design", "A page", "--reference", "calc.py")

    assert "two or three directions, not 1" in server.requests[2].last
    assert "has no preview" in server.requests[4].last
    assert "outside the scope" in server.requests[5].last
    assert done.returncode == 0
    assert f"{pit.root}/.agents/lanes/design/1/b/preview.html" in done.stdout


def test_new_directions_void_the_pick(pit):
    pit.work(draw("a", "b"), DONE, lane="design")
    pit.hames("lane", "pick", "1")
    pit.work(draw("c", "d", number=2), DONE, lane="design")

    [lane] = json.loads(pit.hames("lane", "list", "--json").stdout)["lanes"]

    assert (lane["picked"], [one["name"] for one in lane["directions"]]) == (None, ["c", "d"])
    assert "The directions are: c, d." in pit.hames("lane", "pick", "a").stderr


def test_any_other_lane_is_a_child_with_its_own_servers(pit, server):
    pit.configure(f'mcp.db = {toml_value(quick_server())}\n[lanes.data]\nrole = "explore"\nservers = ["db"]')
    outcome = pit.work(use("lane", name="data", brief="Count rows"), use("mcp__db__look"), say("Seven."), DONE)
    assert (outcome.state, server.requests[2].last[:2]) == ("no-op", "{}")
    assert pit.results()[0].endswith("Seven.")


def test_a_lane_that_was_cut_short_is_finished_by_continue(pit):
    assert pit.work(draw("a"), Fail(401), lane="design").state == "blocked"

    outcome = pit.resume(DONE, draw("b"), DONE)

    assert outcome.reason.startswith("It left 2 directions in .agents/lanes/design/1")
    assert pit.hames("lane", "pick", "b").returncode == 0
    pit.server.forget()
    assert pit.resume(BUTTON, DONE, task="Build it").state == "success"


def test_a_pick_holds_in_a_worktree_and_its_withdrawal_is_told(pit, server):
    pit.work(draw("a", "b"), DONE, lane="design")
    pit.hames("lane", "pick", "a")
    assert pit.work(BUTTON, DONE, worktree=True).state == "success"

    pit.work(DONE)
    pit.hames("lane", "pick", "--clear")
    pit.resume(DONE, task="Go on")
    assert "has been withdrawn" in server.requests[-1].last
