"""From a job to its record. A failure is a record too, as long as its cost is known."""

import contextlib
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from hames.bench.failures import failure_of
from hames.bench.grading import commands_of, grade
from hames.bench.records import Conditions, Grade, Record, TurnTaken
from hames.bench.session.conditions import conditions_of
from hames.bench.session.job import Done, Job, Paid
from hames.bench.session.room import Room, claim_room
from hames.bench.session.servers import Servers
from hames.bench.session.talk import Order, Talk
from hames.bench.session.watching import Seen
from hames.bench.yard import open_yard
from hames.config.paths import state_folder
from hames.config.schema import Config
from hames.config.seats import resolve_seat
from hames.core.errors import HamesError
from hames.core.outcome import Ending
from hames.core.role import AGENT
from hames.core.seat import Seat
from hames.core.text import decode, last_lines
from hames.core.usage import Metered, Usage
from hames.ledger.prices import rates_for
from hames.ledger.rates import Charge
from hames.ledger.store import Ledger

POLL_SECONDS = 0.01
GRACE_SECONDS = 120  # past the limits that the session holds itself to
PROBE_TURNS = 3


def attempt(job: Job, servers: Servers, stop: threading.Event) -> Done:
    started, clock = datetime.now(UTC), time.monotonic()
    talk, calls = Talk([], Seen()), list[Paid]()
    conditions: Conditions | None = None
    graded: Grade | None = None
    may_have_spent = False
    try:
        seat = resolve_seat(Config(seats={job.cell.tier: job.seat}), job.cell.tier)
        rates_for(seat, state_folder())  # into the cache that the session gets a copy of
        seat, clock = servers.serving(seat), time.monotonic()
        with claim_room(state_folder()) as room:
            room.furnish(job, seat)
            may_have_spent = True
            talk = _talk(job, seat, room, stop)
            calls, may_have_spent = _calls(room), False
            room.keep_caches()
            conditions = conditions_of(job, seat, talk.seen, room, started)
        seconds = time.monotonic() - clock
        if not talk.problem:
            with open_yard(commands_of(job.scenario)) as yard:
                graded = grade(job.scenario, talk.turns, yard)
        elif job.is_embedded:
            servers.close()  # it may have died
    except (HamesError, Ending, OSError) as error:
        if may_have_spent:  # an unknown amount, so to the sweep it is lost
            raise
        talk.problem, seconds = str(error), time.monotonic() - clock
    usages = [call.metered.usage for call in calls]
    costs = [call.charge.usd for call in calls if call.charge.usd is not None]
    record = Record(
        study=job.study,
        stage=job.stage,
        cell=job.cell,
        scenario=job.scenario.name,
        suite=job.scenario.suite,
        repetition=job.repetition,
        started=started,
        seconds=round(seconds, 3),
        failure=failure_of(job.scenario, talk.turns, graded),
        problem=talk.problem,
        grade=graded,
        requests=len(calls),
        usage=sum(filter(None, usages), Usage()) if all(usages) else None,
        cost_usd=round(sum(costs), 12) if costs or not calls else None,
        unpriced_requests=len(calls) - len(costs),
        conditions=conditions,
        turns=talk.turns,
    )
    return Done(record, calls, _ran_short(job, talk.turns, calls, conditions))


def _talk(job: Job, seat: Seat, room: Room, stop: threading.Event) -> Talk:
    harness, design = job.harness, job.design
    order = Order(
        task=job.scenario.task,
        agent=harness.agent,
        seat=job.cell.tier,
        holds_to_checks=harness.agent == AGENT if harness.checks is None else harness.checks,
        review=harness.review,
        max_turns=min(design.max_turns, PROBE_TURNS) if job.stage == "probe" else design.max_turns,
        max_seconds=design.max_seconds,
        max_usd=job.max_usd,
    )
    given, result, errors = (room.state / name for name in ("order.json", "talk.json", "errors"))
    given.write_bytes(msgspec.json.encode(order))
    deadline = time.monotonic() + design.max_seconds * len(order.task.turns) + GRACE_SECONDS
    command = [sys.executable, "-P", "-m", "hames.bench.session.talk", str(given), str(result)]
    with (
        errors.open("wb") as log,
        subprocess.Popen(
            command,
            cwd=room.project,
            env=room.environment(seat),
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        while process.poll() is None:
            if stop.wait(POLL_SECONDS) or time.monotonic() > deadline:
                process.kill()
                return Talk([], Seen(), "It was interrupted." if stop.is_set() else "It hung, and was ended.")
    if process.returncode:
        words = last_lines(decode(errors.read_bytes()), 300)
        return Talk([], Seen(), f"The session's process exited {process.returncode}. {words}".strip())
    talk = msgspec.json.decode(result.read_bytes(), type=Talk)
    return replace(talk, turns=[_portable(turn, room) for turn in talk.turns])


def _portable(turn: TurnTaken, room: Room) -> TurnTaken:
    """Results get shared, and where the room was says nothing but the user's name."""
    text = msgspec.json.encode(replace(turn, changes={})).replace(msgspec.json.encode(str(room.folder))[1:-1], b"")
    return replace(msgspec.json.decode(text, type=TurnTaken), changes=turn.changes)


def _calls(room: Room) -> list[Paid]:
    select = (
        "SELECT time, status, seconds, reserved_usd, cost_usd, price_source, energy_wh, cache_write_1h, tier,"
        f" billed_usd, {', '.join(Usage.__struct_fields__)} FROM requests ORDER BY id"
    )
    with contextlib.closing(Ledger(room.state, read_only=True)) as ledger:
        rows = ledger.execute(select)
    return [
        Paid(
            at,
            "broken" if status == "open" else status,
            seconds or 0,
            reserved,
            Metered(None if buckets[0] is None else Usage(*buckets), long_writes or 0, tier, billed),
            Charge(usd, source, energy),
        )
        for at, status, seconds, reserved, usd, source, energy, long_writes, tier, billed, *buckets in rows
    ]


def _ran_short(job: Job, turns: list[TurnTaken], calls: list[Paid], conditions: Conditions | None) -> bool:
    """Before the meter refuses a call, it shortens a reply to fit. That call's reservation is all that was left."""
    if job.max_usd is None or not conditions or not conditions.rates:
        return False
    left, one_token = job.max_usd, conditions.rates.output / 1e6
    for call in calls:
        if call.reserved_usd and left - call.reserved_usd < one_token:
            return True
        left -= call.committed_usd
    return any(turn.cause == "cost_limit" for turn in turns)
