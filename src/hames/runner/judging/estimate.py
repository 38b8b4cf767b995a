"""What a job would cost on each seat. It makes no call, and needs no key."""

import time
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from hames.config.paths import state_folder
from hames.config.schema import Config
from hames.core.errors import HamesError
from hames.core.text import BYTES_PER_TOKEN
from hames.core.usage import Usage
from hames.judgments.items import BadItem, Item
from hames.judgments.questions import Question, as_text
from hames.ledger.prices import tariff_for
from hames.ledger.rates import cost_of
from hames.runner.judging.seats import backend_for, judging_seat


class SeatEstimate(Struct, frozen=True):
    seat: str
    requests: int | None = None
    input_tokens: int | None = None
    cost_usd: float | None = None
    problem: str | None = None  # why it can't judge these questions


class Estimate(Struct, frozen=True):
    items: int
    bad_rows: int
    seats: list[SeatEstimate]


def estimate(
    config: Config,
    seats: Sequence[str],
    questions: Mapping[str, Question],
    rows: Iterable[Item | BadItem],
    rotations: int,
) -> Estimate:
    items = bad_rows = size = 0
    for row in rows:
        if isinstance(row, BadItem):
            bad_rows += 1
        else:
            items, size = items + 1, size + len(as_text(row.state).encode())

    def on_seat(name: str) -> SeatEstimate:
        try:
            seat = judging_seat(config, name, needs_key=False)
            calls = list(backend_for(seat, questions, rotations).calls("", questions))  # what every item adds to
        except HamesError as error:
            if error.code == "unknown_seat":
                raise
            return SeatEstimate(name, problem=error.message)
        own = 0 if seat.wire == "classifier" else len(calls) * size // BYTES_PER_TOKEN
        prompt = items * sum(call.likely_tokens for call in calls)
        output = items * sum(call.max_output for call in calls)
        usage, requests = Usage(input=prompt + own, output=output), items * len(calls)
        price = tariff_for(seat, state_folder()).price(time.time(), usage.input // max(1, requests))
        return SeatEstimate(name, requests, usage.input, round(cost_of(usage, price), 9) if price else None)

    return Estimate(items, bad_rows, [on_seat(name) for name in seats])
