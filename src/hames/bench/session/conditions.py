"""The conditions that a session really ran under."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from fnmatch import fnmatch

from hames.bench.records import Conditions
from hames.bench.session.job import Job
from hames.bench.session.room import Room
from hames.bench.session.watching import Seen
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.version import VERSION
from hames.guests.install import find_program, known_version
from hames.ledger.prices import rates_for

GUIDED_HOME = ["*smollm3*"]  # guided mode was tuned on it


def conditions_of(job: Job, seat: Seat, seen: Seen, room: Room, started: datetime) -> Conditions:
    assert seat.context
    rates, temperature = rates_for(seat, room.state), seat.body.get("temperature")
    return Conditions(
        hames=VERSION,
        agent=job.harness.agent,
        agent_version=_version(job, room),
        model=seat.model,
        wire=seat.wire,
        context=seat.context,
        effort=("/".join(seen.efforts) if job.recipe else seat.effort) or "uncontrolled",
        temperature=temperature if isinstance(temperature, int | float) else "uncontrolled",
        max_output=seen.max_output or "uncontrolled",
        tools=seen.tools,
        prefix_bytes=seen.prefix_bytes,
        preloads_map=seen.preloads_map,
        fast_path_answers=seen.fast_path_answers,
        home_model=any(fnmatch(seat.model.lower(), pattern.lower()) for pattern in _home_models(job, seat)),
        sandbox=seen.sandbox,
        rates=rates.at(started, 0),
        rates_source=rates.source,
    )


def _home_models(job: Job, seat: Seat) -> Sequence[str]:
    if job.recipe:
        return job.recipe.home_models
    return GUIDED_HOME if seat.guided else []


def _version(job: Job, room: Room) -> str | None:
    """A guest that doesn't say is known by its program's hash."""
    if not job.recipe:
        return VERSION
    try:
        program = find_program(job.harness.agent, job.recipe, room.project)
    except Ending:
        return None
    if version := known_version(job.harness.agent, job.recipe, program, room.state):
        return version
    with open(program, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
