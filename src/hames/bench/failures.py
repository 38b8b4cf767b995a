"""Why a session did not complete its task."""

from hames.bench.records import Failure, Grade, TurnTaken
from hames.bench.scenario import Scenario


def failure_of(scenario: Scenario, turns: list[TurnTaken], grade: Grade | None) -> Failure | None:
    """It is one of protocol if the model and the harness could not work together, whatever the model understood."""
    if not grade:
        return "plumbing"
    if grade.completed:
        return None
    calls = [call.valid for turn in turns for step in turn.steps for call in step.calls]
    if calls:
        return "protocol" if sum(calls) * 2 <= len(calls) else "task"
    never_acted = not any(turn.changes for turn in turns)
    return "protocol" if never_acted and (scenario.needs_changes or _never_answered(turns)) else "task"


def _never_answered(turns: list[TurnTaken]) -> bool:
    return all(turn.state not in ("success", "no-op") for turn in turns)
