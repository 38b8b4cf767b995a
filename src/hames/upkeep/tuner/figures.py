"""What the ledger says of one seat or one server, while it had the setting that it has now."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from hames.config.schema import Config, McpServer
from hames.config.seats import resolve_seat
from hames.config.tuned import place_of
from hames.core.errors import UsageError
from hames.core.seat import Seat
from hames.ledger.price_table import listed_context
from hames.ledger.prices import is_users_server
from hames.ledger.store import Ledger
from hames.upkeep.tuner.audit import Entry

RECENT = timedelta(days=14)
LATEST_USES = 10


class SeatFigures(Struct, frozen=True, kw_only=True):
    seat: Seat
    runs: int = 0  # of our own loop, since a guest compacts unseen
    compacted_runs: int = 0
    overflowed_runs: int = 0
    limit: int | None = None  # the model's real context, which is looked up only once a run has compacted
    requests: int = 0
    output: int = 0
    reasoning: int = 0  # part of `output`


class Figures(Struct, frozen=True):
    seats: dict[str, SeatFigures | str]  # or why the seat can't be used
    servers: dict[str, list[bool]]  # whether it failed each of its latest runs, the newest first


def read_figures(ledger: Ledger, config: Config, audit: Sequence[Entry], now: datetime) -> Figures:
    def span(key: str) -> list[float]:
        start = max([now - RECENT, *(entry.time for entry in audit if entry.key == key)])
        return [start.timestamp(), now.timestamp()]

    seats: dict[str, SeatFigures | str] = {}
    for name in config.seats:
        try:
            seat = resolve_seat(config, name, needs_key=False)
        except UsageError as error:
            seats[name] = error.message
        else:
            seats[name] = _of_seat(ledger, seat, span(f"seats.{name}.context"), span(f"seats.{name}.effort"))
    servers = {name: _of_server(ledger, name, one, span(f"mcp.{name}.enabled")) for name, one in config.mcp.items()}
    return Figures(seats, servers)


def _of_seat(ledger: Ledger, seat: Seat, context_span: list[float], effort_span: list[float]) -> SeatFigures:
    ((runs, compacted, overflowed),) = ledger.execute(
        "SELECT count(*), total(compactions > 0), total(overflowed) FROM stints"
        " WHERE seat = ? AND model = ? AND context = ? AND agent = 'hames' AND time > ? AND time <= ?",
        [seat.name, seat.model, seat.context, *context_span],
    )
    ((requests, output, reasoning),) = ledger.execute(
        "SELECT count(*), total(output), total(reasoning) FROM requests WHERE seat = ? AND model = ? AND effort = ?"
        " AND status = 'ok' AND output > 0 AND reasoning IS NOT NULL AND time > ? AND time <= ?",
        [seat.name, seat.model, seat.effort, *effort_span],
    )
    return SeatFigures(
        seat=seat,
        runs=runs,
        compacted_runs=int(compacted),
        overflowed_runs=int(overflowed),
        limit=_real_limit(seat) if compacted else None,
        requests=requests,
        output=int(output),
        reasoning=int(reasoning),
    )


def _real_limit(seat: Seat) -> int | None:
    if is_users_server(seat):
        return None
    return listed_context(seat.provider, None if seat.provider else seat.base_url, seat.model)


def _of_server(ledger: Ledger, name: str, server: McpServer, span: list[float]) -> list[bool]:
    rows = ledger.execute(
        "SELECT failures > 0 AND answers = 0 FROM server_uses"
        " WHERE server = ? AND place = ? AND time > ? AND time <= ? ORDER BY rowid DESC LIMIT ?",
        [name, place_of(msgspec.to_builtins(server)), *span, LATEST_USES],
    )
    return [bool(failed) for (failed,) in rows]
