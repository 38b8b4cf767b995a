"""A log, with what each record took and where the session's time went."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from hames.console.trajectory.rows import Look, look_of
from hames.core import events
from hames.core.events import Event
from hames.sessions.log import read_lines

Phase = Literal["input", "model", "tools", "other"]
PHASES: tuple[Phase, ...] = ("input", "model", "tools", "other")
LOGS_KEPT = 16
ROWS_A_BLOCK = 60
STRIP_STEPS = 1000
LONGEST_WAIT_SHOWN = 0.1  # of the time that the session worked


class Row(Struct):
    number: int
    time: float
    event: Event | None
    look: Look
    phase: Phase = "other"
    seconds: float | None = None
    cost_usd: float | None = None

    @property
    def block(self) -> int:
        """A browser lays out only the blocks that are in sight."""
        return self.number // ROWS_A_BLOCK


class Span(Struct):
    phase: Phase
    seconds: float


class Trajectory(Struct):
    log: Path
    rows: list[Row] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    start: events.SessionStarted | None = None
    runs: list[events.RunStarted] = field(default_factory=list)
    outcome: events.RunEnded | None = None  # of the last run
    question: events.Asking | None = None
    children: dict[str, None] = field(default_factory=dict)  # those that have not ended

    @property
    def id(self) -> str:
        return self.log.stem

    @property
    def resumed_as(self) -> str:
        """A subagent goes on only through its parent."""
        return (self.start and self.start.parent) or self.id

    @property
    def is_unfinished(self) -> bool:
        return bool(self.runs) and not (self.outcome and self.outcome.outcome.exit_code == 0)

    @property
    def seconds(self) -> dict[Phase, float]:
        return {phase: sum(span.seconds for span in self.spans if span.phase == phase) for phase in PHASES}

    @property
    def strip(self) -> dict[Phase, str]:
        """An SVG path for each phase. A long wait for a person is drawn short, or it would be all there is to see."""
        longest = LONGEST_WAIT_SHOWN * sum(span.seconds for span in self.spans if span.phase != "input")
        widths = [min(span.seconds, longest) if span.phase == "input" else span.seconds for span in self.spans]
        scale, left, marks = STRIP_STEPS / (sum(widths) or 1), 0.0, {phase: dict[int, int]() for phase in PHASES}
        for span, width in zip(self.spans, widths, strict=True):
            if width:
                marks[span.phase][int(left)] = max(1, round(width * scale), marks[span.phase].get(int(left), 0))
            left += width * scale
        return {phase: "".join(f"M{x} 0h{w}v1h-{w}z" for x, w in found.items()) for phase, found in marks.items()}


class Clock:
    """Knows what the session is waiting for after each record."""

    def __init__(self) -> None:
        self._is_idle = self._is_asking = self._is_checking = False
        self._requests: list[float] = []
        self._calls: dict[str, float] = {}
        self._asked_at = self._run_began = 0.0

    @property
    def phase(self) -> Phase:
        if self._is_asking or (self._is_idle and not self._requests):
            return "input"
        return "model" if self._requests else "tools" if self._calls or self._is_checking else "other"

    def see(self, row: Row) -> None:
        match event := row.event:
            case events.RunStarted():
                self._is_idle, self._is_asking, self._run_began = False, False, row.time
                self._requests, self._calls, self._is_checking = [], {}, False
            case events.RunEnded():
                row.seconds, row.cost_usd = row.time - (self._run_began or row.time), event.outcome.cost_usd
                self._is_idle, self._is_asking, self._requests = True, False, []
            case events.RequestStarted():
                self._requests.append(row.time)
            case events.Reply() | events.SideCall() | events.RequestFailed():
                reply = event.reply if isinstance(event, events.SideCall) else event
                row.cost_usd = reply.cost_usd if isinstance(reply, events.Reply) else None
                self._took(row, "model", self._requests.pop(0) if self._requests else None)
            case events.Compacted():  # a request for notes has no reply of its own in the log
                self._took(row, "model", self._requests.pop(0) if self._requests else None)
            case events.ToolStarted():
                self._calls[event.call_id] = row.time
            case events.ToolResult():
                self._took(row, "tools", self._calls.pop(event.call_id, None))
            case events.CheckStarted():
                self._is_checking = True
            case events.CheckFinished() | events.HookRan():
                row.phase, row.seconds, self._is_checking = "tools", event.seconds, False
            case events.ChildEnded():
                row.cost_usd = event.outcome.cost_usd
            case events.Asking():
                self._is_asking, self._asked_at = True, row.time
            case events.Asked():
                self._took(row, "input", self._asked_at if self._is_asking else None)
                self._is_asking = False

    def _took(self, row: Row, phase: Phase, since: float | None) -> None:
        row.phase, row.seconds = phase, None if since is None else max(0, row.time - since)


def trajectory_of(log: Path) -> Trajectory:
    info = log.stat()
    return _read(log, info.st_mtime_ns, info.st_size)


@lru_cache(LOGS_KEPT)
def _read(log: Path, changed: int, size: int) -> Trajectory:
    found, clock, before = Trajectory(log), Clock(), None
    lines = list(read_lines(log))
    for number, line in enumerate(lines[:-1] if lines and not lines[-1] else lines):  # it may be being written
        event = line.event if line else None
        row = Row(number, line.time if line else before or 0, event, look_of(event, found.resumed_as))
        # Nothing was at work between a kill and the resume.
        phase = "input" if isinstance(event, events.Resumed) else clock.phase
        if not found.spans or found.spans[-1].phase != phase:
            found.spans.append(Span(phase, 0))
        found.spans[-1].seconds += max(0, row.time - (before or row.time))
        clock.see(row)
        _note(found, event)
        found.rows.append(row)
        before = row.time
    return found


def _note(found: Trajectory, event: Event | None) -> None:
    match event:
        case events.SessionStarted():
            found.start = event
        case events.RunStarted():
            found.runs.append(event)
            found.outcome, found.question, found.children = None, None, {}
        case events.RunEnded():
            found.outcome, found.question, found.children = event, None, {}
        case events.Asking():
            found.question = event
        case events.Asked():
            found.question = None
        case events.ChildStarted():
            found.children[event.session] = None
        case events.ChildEnded():
            found.children.pop(event.outcome.session, None)
