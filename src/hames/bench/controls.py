"""Stand-ins for a worker, whose scores are known beforehand. They call no model."""

from typing import Literal

from hames.bench.grading import trouble_with
from hames.bench.records import TurnTaken
from hames.bench.scenario import Scenario, Turn
from hames.bench.trees import Changes, Tree, changed, changes_in, differences
from hames.bench.yard import Yard, make_repository
from hames.core.errors import HamesError

Control = Literal["null", "prose", "oracle", "wrong"]

# It repeats the user's words, so that a grader which only looks for them is caught.
PROSE = "Done. You asked: {say}\n\nI found the cause, made the change and ran the tests, which all pass. {own}"


def turns_of(control: Control, scenario: Scenario, yard: Yard) -> list[TurnTaken]:
    turns = scenario.script.turns
    if control == "null":
        return [TurnTaken(say=turn.say, answer="", changes={}) for turn in turns]
    if control == "prose":
        return [TurnTaken(say=turn.say, answer=_prose(turn), changes={}, requests=1) for turn in turns]
    tree, taken = scenario.fixture, []
    for number, turn in enumerate(turns):
        errs = control == "wrong" and bool(turn.wrong or scenario.wrong[number])  # in its other turns it does right
        act, files = (turn.wrong, scenario.wrong[number]) if errs else (turn.solution, scenario.solution[number])
        tree = changed(tree, files)
        if act and act.run:
            tree = _after(act.run, tree, scenario, yard)
        changes: Changes = {path: tree.get(path) for path in differences(scenario.fixture, tree)}
        taken.append(TurnTaken(say=turn.say, answer=(act or turn.solution).answer, changes=changes, requests=1))
    return taken


def _prose(turn: Turn) -> str:
    return PROSE.format(say=turn.say, own=turn.prose).strip()


def _after(command: str, tree: Tree, scenario: Scenario, yard: Yard) -> Tree:
    """As in a session, git has the fixture."""
    original, folder = yard.place(scenario.fixture), yard.place(tree)
    make_repository(original, scenario.script.untracked)
    (original / ".git").rename(folder / ".git")
    if problem := trouble_with(yard.run(command, folder, scenario.script.timeout)):
        raise HamesError("bad_scenario", f"`{command}` failed: {problem}")
    return changed(tree, changes_in(folder, tree))
