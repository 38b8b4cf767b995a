"""Where a run goes when its seat has failed it. Only an ending moves it, and no seat gets a second turn."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from msgspec.structs import replace

from hames.agent.carrying import Carrying
from hames.agent.compaction import tokens_in
from hames.agent.prompt import prompt
from hames.config.seats import working_seat
from hames.core.errors import HamesError
from hames.core.events import Moved, UserMessage
from hames.core.outcome import Ending, Move, MoveKind
from hames.core.seat import Seat
from hames.core.text import clean, clip, fenced, listed, one_line
from hames.ledger.breaker import Breaker
from hames.ledger.budget import LEAST_USEFUL_OUTPUT, Quote, tightest
from hames.ledger.meter import require_price
from hames.ledger.prices import tariff_for
from hames.models.request import TOKENS_AROUND_TOOLS
from hames.runner.assignment import Assignment
from hames.runner.workshop import Tab, Workshop, output_limit

T = TypeVar("T")
KIND_BY_CAUSE: dict[str, MoveKind] = {
    "context_limit": "overflow",
    "breaker_open": "fallback",
    "provider_down": "fallback",
}
VERBS = {"escalate": "Escalating", "overflow": "Overflowing", "fallback": "Falling back"}
ROOM_TO_CARRY = 60_000  # tokens, of which the user's words and loaded instructions take what they need
MAX_EVIDENCE_CHARACTERS = 3000


class Router:
    def __init__(self, shop: Workshop, tab: Tab, job: Assignment) -> None:
        self._shop, self._tab, self._job = shop, tab, job

    def move(self, ending: Ending, changed: Callable[[], list[str]], evidence: str) -> Assignment | None:
        """The same work on another seat, if there is one for this ending."""
        job, session = self._job, self._shop.session
        may_escalate = ending.state == "stalled" and not job.parent  # a child's parent decides what comes next
        if may_escalate and (job.started.brief.no_escalate or self._tab.turns.are_spent):
            return None
        if not (kind := "escalate" if may_escalate else KIND_BY_CAUSE.get(ending.cause)):
            return None
        names = self._rungs() if kind == "escalate" else self._shop.config.routing.seats(kind)
        tried = [job.seat.name, *(move.from_seat for move in self._tab.moves)]
        untried = [name for name in names if name not in tried]
        if not (moved := _first_to_take_it(self._shop, self._tab, kind, untried, lambda seat: self._on(seat, kind))):
            return None
        session.answer_open_calls()
        move = _log_move(self._shop, kind, job.seat, moved.seat, ending)
        self._tab.moves.append(move)
        if kind == "escalate" or job.guest:
            self._give_account(moved.seat, move, changed(), evidence)
        return moved

    def _rungs(self) -> list[str]:
        """If the default seat is on the ladder and this one isn't, it is unknown which way is up."""
        config, ladder = self._shop.config, self._shop.config.routing.escalate
        so_far = [self._job.seat.name, *(move.from_seat for move in self._tab.moves)]
        held = [ladder.index(name) for name in so_far if name in ladder]
        if held:
            return ladder[max(held) + 1 :]
        return [] if config.seat in ladder else ladder

    def _on(self, seat: Seat, kind: MoveKind) -> Assignment:
        job, shop, guest = self._job, self._shop, self._job.guest
        if kind == "overflow":
            had, has = (shop.supplies.window(one).tokens for one in (job.seat, seat))
            if had and has and has <= had:
                raise Ending("context_limit", f"It holds {has:,} tokens, which is no more.")
        if guest:
            guest = guest.moved_to(seat, shop.state)
            seat = guest.as_seat
        shop.connect(seat)
        follows = isinstance(job.reviewer, Seat) and job.reviewer.name == job.seat.name
        has_own_seat = "review" in shop.config.roles and shop.config.roles["review"].seat
        reviewer = job.reviewer
        if follows and not has_own_seat:
            reviewer = guest.seat if guest and guest.seat else seat
        return replace(job, seat=seat, guest=guest, reviewer=reviewer, typed=None, session_source=None)

    def _give_account(self, seat: Seat, move: Move, changed: list[str], evidence: str) -> None:
        """In place of the conversation, which would cost the dearer seat more and lead it the same way."""
        session = self._shop.session
        room = min(ROOM_TO_CARRY, (seat.context or 2 * ROOM_TO_CARRY) // 2)
        carrying = Carrying(session.conversation, tokens_in(session.conversation), room, False, keeps_tail=False)
        session.record(replace(carrying.compacted(""), method="move"))
        shown = fenced(clip(evidence, min(MAX_EVIDENCE_CHARACTERS, output_limit(seat) // 8))) if evidence else ""
        parts = [
            prompt("escalated", reason=move.reason) if move.kind == "escalate" else prompt("resume"),
            shown,
            prompt("escalated_changes", paths=listed(changed)) if changed else "",
        ]
        session.record(UserMessage("\n\n".join(filter(None, parts)), "harness"))


def stand_in(shop: Workshop, tab: Tab, seat: Seat, ending: Ending, tried: Sequence[str]) -> Seat | None:
    """For a reviewer whose seat is down, or too small."""
    if not (kind := KIND_BY_CAUSE.get(ending.cause)):
        return None
    untried = [name for name in shop.config.routing.seats(kind) if name not in (seat.name, *tried)]
    if other := _first_to_take_it(shop, tab, kind, untried, lambda seat: seat):
        move = f"{VERBS[kind]} for the review, from seat '{seat.name}' to '{other.name}'"
        shop.session.notice(f"{move}: {_problem(kind, ending)}")
    return other


def _first_to_take_it(
    shop: Workshop, tab: Tab, kind: MoveKind, names: list[str], take: Callable[[Seat], T]
) -> T | None:
    """A seat that can't is named, and passed over."""
    for name in names:
        tab.deadline.enforce()
        try:
            seat = working_seat(shop.config, name)
            if tab.run.brief.limits.has_budget:
                _require_means(shop, tab, seat)
            Breaker(shop.ledger, seat).refuse_if_open()
            return take(seat)
        except (HamesError, Ending) as problem:
            shop.session.notice(f"routing.{kind} passes over seat '{name}': {problem}")
    return None


def _require_means(shop: Workshop, tab: Tab, seat: Seat) -> None:
    """For even the smallest call."""
    require_price(seat, shop.state)
    now, brief = datetime.now(UTC), tab.run.brief
    if price := tariff_for(seat, shop.state).price(now.timestamp(), TOKENS_AROUND_TOOLS):
        least = Quote(price, TOKENS_AROUND_TOOLS, min(LEAST_USEFUL_OUTPUT, seat.max_output or LEAST_USEFUL_OUTPUT))
        least.within(tightest(brief.limits, shop.ledger, tab.run.id, brief.task_id, now))


def _problem(kind: MoveKind, ending: Ending) -> str:
    """A provider's failure ends on advice for a run that has stopped, which this one hasn't."""
    problem, stop, _ = ending.reason.rpartition(". ")
    return f"{problem}." if stop and kind != "escalate" else ending.reason


def _log_move(shop: Workshop, kind: MoveKind, old: Seat, new: Seat, ending: Ending) -> Move:
    move = Move(kind, old.name, new.name, ending.cause, shop.session.secrets.redact(clean(_problem(kind, ending))))
    shop.session.record(Moved(move, new.model))
    shop.session.notice(f"{VERBS[kind]} from seat '{old.name}' to '{new.name}': {one_line(move.reason, 300)}")
    return move
