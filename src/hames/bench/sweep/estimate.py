"""What a sweep is likely to cost, from assumptions at first and then from its own sessions."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from hames.bench.records import Record, Study
from hames.bench.session.job import Job
from hames.core.text import BYTES_PER_TOKEN
from hames.core.usage import Usage
from hames.ledger.budget import Quote
from hames.ledger.rates import cost_of

# For one of the user's turns.
REQUESTS = 8
TOKENS_ADDED, TOKENS_WRITTEN = 900, 400  # by each request
OWN_PREFIX, GUEST_PREFIX = 700, 8000
SESSIONS_TO_MEASURE = 3


class StageCost(Struct, frozen=True):
    stage: str
    sessions: int
    sessions_left: int
    usd: float
    usd_without_cache: float
    basis: Literal["assumed", "measured"]


class Estimator:
    def __init__(self, study: Study, records: Iterable[Record]) -> None:
        self._rates = {tier.name: tier.rates for tier in study.tiers if tier.rates}
        self._prefixes: dict[str, int] = {}
        self._sums: dict[tuple[str, str | None], tuple[Usage, int, int]] = {}  # usage, turns, sessions
        for record in records:
            self.learn(record)

    def learn(self, record: Record) -> None:
        harness = record.cell.harness
        if record.stage == "probe":
            if record.conditions and record.conditions.prefix_bytes:
                self._prefixes[harness] = int(record.conditions.prefix_bytes / BYTES_PER_TOKEN)
        elif record.usage:
            for key in ((harness, record.cell.tier), (harness, None)):
                usage, turns, sessions = self._sums.get(key, (Usage(), 0, 0))
                self._sums[key] = usage + record.usage, turns + len(record.turns), sessions + 1

    def cost(self, job: Job, cached: bool = True) -> float:
        usage = self._measured(job) or self._assumed(job)
        usage = usage if cached else Usage(input=usage.prompt, output=usage.output)
        return cost_of(usage, self._rates[job.cell.tier])

    def one_call(self, job: Job) -> float:
        """What the meter holds for a first request, of which it knows only the bytes."""
        tokens = int(self._prefix(job) * BYTES_PER_TOKEN)
        return Quote(self._rates[job.cell.tier], tokens, job.seat.max_output or 0).cost()

    def of_stage(self, name: str, sessions: int, left: list[Job]) -> StageCost:
        cached, uncached = (round(sum(self.cost(job, cached) for job in left), 6) for cached in (True, False))
        is_measured = all(map(self._measured, left))
        return StageCost(name, sessions, len(left), cached, uncached, "measured" if is_measured else "assumed")

    def _measured(self, job: Job) -> Usage | None:
        for tier in (job.cell.tier, None):
            usage, turns, sessions = self._sums.get((job.cell.harness, tier), (Usage(), 0, 0))
            if sessions >= SESSIONS_TO_MEASURE and job.stage != "probe":
                share = len(job.scenario.script.turns) / turns
                return Usage(*(round(getattr(usage, bucket) * share) for bucket in Usage.__struct_fields__))
        return None

    def _assumed(self, job: Job) -> Usage:
        requests = 1 if job.stage == "probe" else min(REQUESTS, job.design.max_turns) * len(job.scenario.script.turns)
        prompts = [self._prefix(job) + TOKENS_ADDED * number for number in range(requests)]
        written = min(TOKENS_WRITTEN, job.seat.max_output or TOKENS_WRITTEN) * requests
        return Usage(cache_write=prompts[-1], cache_read=sum(prompts[:-1]), output=written)

    def _prefix(self, job: Job) -> int:
        return self._prefixes.get(job.cell.harness) or (GUEST_PREFIX if job.recipe else OWN_PREFIX)
