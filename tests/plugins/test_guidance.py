"""Who gets a plugin's tool, and that its guidance goes with it."""

import pytest

from tests.plugins.looking import offered, system
from tests.scripted import call, say
from tests.support import DONE


@pytest.fixture(autouse=True)
def plugin(install):
    install(
        tools="[tool('gauge', read_only=True), tool('lathe'), tool('crane', on_demand=True)]",
        roles="[Role(name='rigger', instructions='Lift things.', tools=['read', 'crane'])]",
    )


def guided(request):
    return [name for name in ("gauge", "lathe", "crane") if f"Mind the {name}." in request.text]


def test_guidance_is_in_the_prefix_or_comes_with_find_tool(pit, play):
    play(call("find_tool", query="crane"), call("use_tool", name="crane", arguments={}), call("lathe"), DONE)
    first = pit.server.requests[0]
    assert {"gauge", "lathe", "crane"}.intersection(offered(first)) == {"gauge", "lathe"}
    assert guided(first) == ["gauge", "lathe"]
    assert "Mind the crane." in pit.results()[0]
    assert pit.results()[1:] == ["ran", "ran"]


def test_a_plugins_role_has_only_the_tools_and_guidance_that_it_names(pit, play):
    play(call("lathe"), DONE, flags=["--role", "rigger"])
    first = pit.server.requests[0]
    assert (offered(first), guided(first)) == (["read", "blocked", "crane"], ["crane"])
    assert "Lift things." in system(first)
    assert pit.results()[0].startswith("There is no tool 'lathe'")


def test_a_users_role_gets_the_guidance_without_knowing_of_it(pit, play):
    pit.write(".agents/roles/turner.md", "---\ndescription: Turns.\ntools: read, lathe\n---\nTurn things.")
    play(DONE, flags=["--role", "turner"])
    assert guided(pit.server.requests[0]) == ["lathe"]


def test_a_child_gets_the_guidance_of_its_own_tools(pit, play):
    task = {"task": "Lift calc.py.", "scope": ["calc.py"], "role": "rigger"}
    play(call("delegate", tasks=[task]), call("crane"), say("Lifted."), DONE)
    parent, child, after, _ = pit.server.requests
    assert (guided(parent), guided(child), after.results) == (["gauge", "lathe"], ["crane"], ["ran"])


@pytest.mark.parametrize("flags", [["--read-only"], ["--role", "plan"]])
def test_a_read_only_run_has_only_read_only_tools(pit, play, flags):
    play(call("gauge"), call("lathe"), call("use_tool", name="crane", arguments={}), DONE, flags=flags)
    assert guided(pit.server.requests[-1]) == ["gauge"]
    assert [result[:16] for result in pit.results()] == ["ran", "There is no tool", "There is no tool"]


def test_a_lanes_tools_never_reach_the_parent(pit, play):
    pit.configure("[lanes.shop]\nrole = 'rigger'\ntools = ['lathe']")
    visit = [call("lane", name="shop", brief="Turn a pin."), call("lathe"), say("Turned.")]
    play(call("find_tool", query="lathe"), call("lathe"), *visit, DONE)
    *_, in_lane, parent = pit.server.requests
    assert ("lathe" in offered(in_lane), guided(in_lane), in_lane.results) == (True, ["lathe", "crane"], ["ran"])
    assert "lathe" not in offered(parent) + guided(parent)
    assert "The lathe tool" not in parent.text
    assert parent.results[1].startswith("There is no tool 'lathe'")


def test_a_tool_that_is_called_without_being_found_brings_its_guidance_once(pit, install, play):
    install(tools='[tool("saw", on_demand=True)]')
    play(call("saw"), call("saw", again=True), DONE)
    assert pit.results() == ["ran\n\n[About this tool] Mind the saw.", "ran"]


def test_a_plugin_installed_since_is_sent_on_resume_and_shared_guidance_comes_once(install, play, server):
    play(DONE)
    install(tools='[tool("saw"), tool("axe", guidance="Mind the saw.")]')
    play(DONE, flags=["--continue"])
    assert server.requests[0].text.count("Mind the saw.") == 1
