"""A session's own process, in its scratch home: it says the user's turns to the harness. It ends with its stdin."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hames.bench.records import TurnTaken
from hames.bench.scenario import Task
from hames.bench.session.watching import Seen, Watcher
from hames.bench.trees import changes_in
from hames.core.errors import HamesError
from hames.core.outcome import Outcome
from hames.core.role import AGENT
from hames.runner.dialogue import Dialogue
from hames.runner.options import Options

PLUMBING = {
    "provider_refused",
    "provider_down",
    "breaker_open",
    "untrusted_checks",
    "guest_missing",
    "guest_too_old",
    "seat_too_small",
    "sandbox_failed",
    "system_error",
    "interrupted",
    "cost_limit",
}
PLUMBING_ON_THE_FIXTURE = {"check_cannot_start", "snapshot_failed"}
PLUMBING_WITHOUT_A_REPLY = {"guest_failed", "guest_hung", "time_limit", "context_limit"}
SAID_TO_THE_USER = ("agent_blocked", "permission_refused")


class Order(Struct, frozen=True, kw_only=True):
    task: Task
    agent: str
    seat: str
    holds_to_checks: bool
    review: bool
    max_turns: int
    max_seconds: float
    max_usd: float | None


class Talk(Struct):
    turns: list[TurnTaken]
    seen: Seen
    problem: str = ""  # with the plumbing


def talk(order: Order) -> Talk:
    watcher = Watcher(order.task)
    result = Talk([], watcher.seen)
    try:
        for turn in _turns(order, watcher):
            result.turns.append(turn)
            if _is_plumbing(turn, has_reply=any(one.steps for one in result.turns)):
                result.problem = turn.reason
                break
    except HamesError as error:
        result.problem = error.message
    return result


def _is_plumbing(turn: TurnTaken, has_reply: bool) -> bool:
    """Whatever the model may have caused is scored, since running it again would erase a failure."""
    if turn.cause == "provider_refused" and turn.steps and turn.steps[-1].stop == "refusal":
        return False
    if turn.cause in PLUMBING_ON_THE_FIXTURE:
        return not turn.changes
    return turn.cause in PLUMBING or (turn.cause in PLUMBING_WITHOUT_A_REPLY and not has_reply)


def _turns(order: Order, watcher: Watcher) -> Iterator[TurnTaken]:
    folder = Path.cwd()
    options = Options(
        folder=folder,
        agent=order.agent,
        seat=order.seat,
        review=order.review,
        no_escalate=True,
        max_turns=order.max_turns,
        max_seconds=order.max_seconds,
    )
    with closing(Dialogue(options, watcher.see, None)) as dialogue:
        dialogue.begin()
        for say, check in order.task.turns:
            if order.agent == AGENT and (answer := dialogue.calculate(say)) is not None:
                yield TurnTaken(say=say, answer=answer, changes=changes_in(folder, order.task.fixture))
                continue
            checks = [check] if check and order.holds_to_checks else []
            dialogue.options = replace(options, checks=checks, max_usd=_left(order, dialogue))
            outcome = dialogue.send(say, afresh=True)
            yield TurnTaken(
                say=say,
                answer=_answer(outcome),
                changes=changes_in(folder, order.task.fixture),
                requests=outcome.requests,
                state=outcome.state,
                cause=outcome.cause,
                reason=outcome.reason,
                steps=watcher.take_steps(),
            )


def _left(order: Order, dialogue: Dialogue) -> float | None:
    if order.max_usd is None:
        return None
    ((spent,),) = dialogue.opening.ledger.execute("SELECT total(coalesce(cost_usd, reserved_usd)) FROM requests")
    return max(0.0, order.max_usd - float(spent))


def _answer(outcome: Outcome) -> str:
    """One harness asks in its reply, and another by ending the run."""
    said = outcome.reason if outcome.cause in SAID_TO_THE_USER else ""
    return "\n\n".join(filter(None, [outcome.answer, said]))


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    given = msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Order)
    Path(sys.argv[2]).write_bytes(msgspec.json.encode(talk(given)))
