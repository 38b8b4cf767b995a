"""A session as one ATIF trajectory, with those of its subagents, reviewers and side calls inside it."""

import contextlib
import json
from pathlib import Path
from typing import TypeVar

import msgspec

from hames.core import events
from hames.core.errors import HamesError, UsageError
from hames.core.files import write_atomically
from hames.core.role import AGENT, GUEST_ROLE
from hames.core.text import count
from hames.core.usage import Totals
from hames.sessions.atif_content import Images, tool_definitions
from hames.sessions.atif_metrics import added, final_metrics, logged_spend, spend_on
from hames.sessions.atif_steps import Steps
from hames.sessions.atif_types import EXTRA_VERSION, SCHEMA_VERSION, Agent, Trajectory
from hames.sessions.catalogue import is_open
from hames.sessions.log import Line, read_events, read_lines

UNKNOWN = "unknown"
ASIDES = "A step with extra.aside was never in the model's context."
WHOLE_TOTALS = "The totals include subagents, and requests that have no step, such as those for a summary."

E = TypeVar("E")


class Export:
    """`images_as_files` is for an export that will be written to a file, since they are kept beside it."""

    def __init__(self, state: Path, log: Path, images_as_files: bool) -> None:
        self.damaged = 0
        self._images = Images(images_as_files)
        folders = (f"*/{folder}/*.jsonl" for folder in ("children", "reviews"))
        self._unused = {one.stem: one for pattern in folders for one in (state / "sessions").glob(pattern)}
        self._unused.pop(log.stem, None)
        self._parents = {name: _parent_of(one) for name, one in self._unused.items()}
        self.trajectory = self._read(log)[0]
        if self._images.inline:
            self.trajectory.extra["images"] = self._images.inline

    @property
    def image_files(self) -> list[str]:
        return list(self._images.files)

    def take_totals(self, ledger: Totals) -> None:
        """Only the ledger has every request. It has none under a subagent's id, or if it was moved aside."""
        if ledger.requests:
            self.trajectory.final_metrics = final_metrics(ledger, "ledger", len(self.trajectory.steps))

    def write(self, path: Path) -> None:
        """The images go first, so that the file never names one that is missing."""
        for name, data in self._images.files.items():
            (path.parent / name).parent.mkdir(exist_ok=True)
            write_atomically((path.parent / name).parent.resolve() / Path(name).name, data, 0o600)
        text = json.dumps(msgspec.to_builtins(self.trajectory))  # ASCII, since Harbor reads it by the locale
        write_atomically(path, msgspec.json.format(text.encode()) + b"\n", 0o600)

    def _read(self, log: Path) -> tuple[Trajectory, float, Totals]:
        """With when it began, and what it spent by its own account."""
        is_running, lines = is_open(log), list(read_lines(log))
        if is_running and lines and lines[-1] is None:  # still being written
            lines.pop()
        damaged = lines.count(None)
        self.damaged += damaged
        named = [one.session for one in _all(events.ChildStarted, lines)]
        named += [one.log for one in _all(events.Reviewed, lines)]
        # A reviewer is named only by its verdict, so one that is at work or was stopped is found by its own log.
        unnamed = sorted(name for name, parent in self._parents.items() if parent == log.stem and name not in named)
        logs = {name: self._unused.pop(name) for name in [*named, *unnamed] if name in self._unused}
        subagents = [self._read(one) for one in logs.values()]

        steps, side_calls = self._fold(log.stem, lines, logs)
        for name in unnamed:
            if name in logs:
                steps.refer("A subagent or a reviewer that has given no answer.", "unanswered", name)
        if not steps.steps:
            steps.aside("Nothing has been said in this session.", {"type": "empty"})
        spend = logged_spend(lines, [(began, spend) for _, began, spend in subagents])
        totals = final_metrics(spend, "log", len(steps.steps))
        trajectory = Trajectory(SCHEMA_VERSION, log.stem, log.stem, _agent(lines), steps.steps, totals)
        trajectory.subagent_trajectories = [one for one, _, _ in subagents]
        if side_calls.steps:
            trajectory.subagent_trajectories.append(_side_trajectory(trajectory, side_calls, lines))
        missing = [name for name in named if name not in logs]
        trajectory.notes = _notes(is_running, damaged, missing)
        trajectory.extra = {"version": EXTRA_VERSION, "open": is_running, "damaged": damaged, "missing_logs": missing}
        trajectory.extra["events"] = steps.other_events
        return trajectory, next((line.time for line in lines if line), 0), spend

    def _fold(self, session: str, lines: list[Line | None], subagents: dict[str, Path]) -> tuple[Steps, Steps]:
        steps, side_calls = Steps(self._images, subagents), Steps(self._images)
        for line in lines:
            is_side_call = line is not None and isinstance(line.event, events.SideCall)
            if is_side_call and not side_calls.steps:
                steps.refer("The guest calls the model outside its conversation.", "side_call", _side_id(session))
            (side_calls if is_side_call else steps).add(line)
        return steps, side_calls


def destination(given: Path, state: Path) -> Path:
    """Where an export may be written. Moving one into place would destroy a device, or a record of ours."""
    try:
        path = given.expanduser().resolve()
    except RuntimeError as error:  # a loop of links, or an unknown ~user
        raise UsageError("bad_usage", f"Can't write to {given}: {error}") from None
    if given.expanduser().exists() and not path.is_file():
        raise UsageError("bad_usage", f"{given} is not a plain file. Give --output a file's name.")
    if not path.parent.is_dir():
        raise UsageError("bad_usage", f"There is no folder {path.parent}. Make it first.")
    if path.is_relative_to(state.resolve()):
        raise UsageError("bad_usage", f"{given} is in hames's own state folder. Write the export elsewhere.")
    return path


def _parent_of(log: Path) -> str | None:
    with contextlib.suppress(HamesError, OSError):  # it may be another session's, and no concern of this export
        if isinstance(start := next(read_events(log), None), events.SessionStarted):
            return start.parent
    return None


def _all(kind: type[E], lines: list[Line | None]) -> list[E]:
    return [line.event for line in lines if line and isinstance(line.event, kind)]


def _agent(lines: list[Line | None]) -> Agent:
    """The first to work. Only a run names it outright, and a reviewer or a gateway has none."""
    runs, prefixes, replies = _all(events.RunStarted, lines), _all(events.Prefix, lines), _all(events.Reply, lines)
    names = [run.agent for run in runs]
    names += [one.role.removeprefix(GUEST_ROLE) for one in prefixes if one.role.startswith(GUEST_ROLE)]
    names += [reply.model for reply in replies if reply.wire == "guest"]
    name = next(iter(names), AGENT)
    version = next((start.hames for start in _all(events.SessionStarted, lines) if name == AGENT), UNKNOWN)
    models = [run.model for run in runs] + [reply.model for reply in replies if reply.wire != "guest"]
    # A step that names no model is taken to be by this one, which would be wrong of a guest on its own login.
    model = next(iter(models), None) if all(run.seat for run in runs) else None
    return Agent(name, version, model, tool_definitions(prefixes[0]) if prefixes else [])


def _side_id(session: str) -> str:
    return f"{session}-side-calls"


def _side_trajectory(main: Trajectory, side_calls: Steps, lines: list[Line | None]) -> Trajectory:
    spend = added([spend_on(one.reply) for one in _all(events.SideCall, lines)])
    totals = final_metrics(spend, "log", len(side_calls.steps))
    guests = [run.agent for run in _all(events.RunStarted, lines) if run.agent != AGENT]
    agent = Agent(next(iter(guests), main.agent.name), UNKNOWN)
    notes = "Titles, summaries and turns of the guest's own subagents. Only the replies are known."
    return Trajectory(
        SCHEMA_VERSION, main.session_id, _side_id(main.session_id), agent, side_calls.steps, totals, notes
    )


def _notes(is_running: bool, damaged: int, missing: list[str]) -> str:
    notes = [ASIDES, WHOLE_TOTALS]
    if is_running:
        notes.append("The session was still open.")
    if damaged:
        notes.append(f"Skipped {count(damaged, 'damaged record')}.")
    notes += [f"The log of {name} is gone." for name in missing]
    return " ".join(notes)
