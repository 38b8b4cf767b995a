import pytest

from hames.agent.prompt import prompt
from hames.agent.repetition import CallWatch, RunawayTextError, TextWatch
from hames.core.events import TextDelta, ToolCall, ToolResult
from tests.scripted import call, say
from tests.support import DONE, FIX, bash

READ, LIST = call("read", path="calc.py"), call("read", path=".")


def reactions(turns):
    """One mark for each (command, output): "w" for a warning, "S" for stalled, else a dot."""
    watch, marks = CallWatch(), ""
    for number, (command, output) in enumerate(turns):
        watch.see([ToolCall(f"id{number}", "bash", {"command": command})], [ToolResult(f"id{number}", output)])
        marks += "S" if watch.stalled else "w" if watch.needs_warning else "."
    return marks


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("AAAAA", "..w.S"),
        ("ABABABAB", ".....w.S"),
        ("ABCABCABCAB", "........w.S"),
        ("AAAABAAA", "..w....S"),
        ("AAABCDDD", "..w....w"),
        ("ABACADAEAF", ".........."),
    ],
)
def test_a_cycle_is_warned_of_once_and_then_stalls(commands, expected):
    assert reactions((command, "same") for command in commands) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("1 failed in 0.0{}s", "..w.S"),
        ("1 failed in 6{0}.20s (0:01:0{0})", "..w.S"),
        ("<Cart object at 0x7f3{}a0> in /tmp/pytest-of-me/pytest-{}", "..w.S"),
        ("--- FAIL: TestAdd (0.0{0}s)\nFAIL\tcalc\t0.00{0}s", "..w.S"),
        ("Time:        1.2{} s", "..w.S"),
        ("[Running as process 41{} until the session ends.]", "..w.S"),
        ("{} failed in 0.01s", "....."),
        ("deploy: {}0% done", "....."),
    ],
)
def test_timings_and_addresses_are_not_progress(output, expected):
    assert reactions(("test", output.format(number, number)) for number in range(5)) == expected


@pytest.mark.parametrize("steps", [[READ] * 5, [READ, LIST] * 4], ids=["same call", "two calls in turn"])
def test_a_loop_ends_stalled_after_one_warning(pit, server, steps):
    outcome = pit.work(*steps)
    assert (outcome.state, outcome.cause, outcome.requests) == ("stalled", "loop", len(steps))
    assert server.requests[-1].text.count(prompt("loop")) == 1


def test_a_model_that_heeds_the_warning_goes_on(pit):
    assert pit.work(READ, READ, READ, FIX, DONE).state == "success"


def test_polling_whose_result_changes_is_no_loop(pit, server):
    outcome = pit.work(*[bash("echo >> .git/count; wc -l < .git/count")] * 8, DONE)
    assert outcome.state == "no-op"
    assert prompt("loop") not in server.requests[-1].text


@pytest.mark.parametrize("runaway", [say("Let me think again. " * 900), say("Hi", reasoning="But wait. " * 1800)])
def test_runaway_text_is_warned_of_and_then_stalls(pit, server, runaway):
    outcome = pit.work(runaway, runaway)
    assert (outcome.state, outcome.cause) == ("stalled", "loop")
    assert prompt("loop") in server.requests[1].last


def test_a_long_table_is_not_runaway_text():
    watch = TextWatch()
    for number in range(2000):
        watch.see(TextDelta(f"| {number} | passed |\n"))
    with pytest.raises(RunawayTextError):
        [watch.see(TextDelta("| 1 | passed |\n")) for _ in range(300)]
