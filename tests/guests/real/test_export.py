"""A real guest's session, as ATIF."""

import pytest

from tests.guests.real.stage import REPAIR, Says
from tests.sessions.atif_support import assert_totals_are_the_ledgers, export, results, steps_of

pytestmark = pytest.mark.parametrize("guest", ["claude"], indirect=True)


def test_on_a_seat_its_tools_and_turns_are_there(guest, pit):
    guest.run(REPAIR, Says("Mended."))

    trajectory = export(pit)

    acted, answered = steps_of(trajectory, "reply")
    assert (trajectory["agent"]["name"], len(results(acted)), answered["message"]) == ("claude", 1, "Mended.")
    offered = [one["function"]["name"] for one in trajectory["agent"]["tool_definitions"]]
    assert acted["tool_calls"][0]["function_name"] in offered
    assert_totals_are_the_ledgers(pit, trajectory)


def test_on_its_own_login_the_totals_come_from_its_log(guest, pit, scratch_home, monkeypatch):
    guest.log_in(scratch_home, monkeypatch)
    guest.aside = lambda request: guest.serve(text="VERDICT: PASS")
    guest.run("sed -i s/-/+/ calc.py", Says("Mended."), flags=("--review",), seat=())

    trajectory = export(pit)

    [reviewer] = trajectory["subagent_trajectories"]
    assert [one["message"] for one in steps_of(trajectory, "reply")] == ["Mended."]
    assert trajectory["agent"] == reviewer["agent"] == {"name": "claude", "version": "unknown"}
    assert "total_cost_usd" not in reviewer["final_metrics"]
    assert_totals_are_the_ledgers(pit, trajectory)
