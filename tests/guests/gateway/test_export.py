"""A gateway's log, as ATIF."""

from tests.guests.gateway.test_trajectory import agent
from tests.scripted import call, say
from tests.sessions.atif_support import assert_totals_are_the_ledgers, export, results, steps_of


def test_results_find_their_calls_and_side_calls_are_embedded(pit, server, gate):
    first, second = agent(gate, "chat", "First task"), agent(gate, "chat", "Second task")
    server.script(call("read", path="a"), say("A title"), say("Two."), say("One."))
    first.take_turn()
    gate.ask("chat")
    second.take_turn()
    first.take_turn()
    assert len(gate.events("side_call")) == 1

    trajectory = export(pit, gate.alone.session)

    [side] = trajectory["subagent_trajectories"]
    assert [(one["message"], one["metrics"]["prompt_tokens"]) for one in side["steps"]] == [("A title", 100)]
    assert [len(results(one)) for one in steps_of(trajectory, "reply")] == [1, 0, 0]
    assert_totals_are_the_ledgers(pit, trajectory)
