"""A call that `hames gateway` relayed is in its agent's log too. One of the two rows is marked as an echo.

Nothing else of either row changes, and the marks are worked out afresh whenever a row near them does. So it doesn't
matter which came first, or how often a row grows. Models aren't compared, since an agent logs the one it asked for.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import combinations
from operator import attrgetter

from msgspec import Struct

from hames.ledger.importers import AGENTS
from hames.ledger.rates import QUARTER
from hames.ledger.store import LONGEST_CALL_SECONDS, Ledger, is_alive

BLOCK = 6 * 3600  # marks are worked out for this many seconds at a time, with the block before in view
AT_ONCE = 2  # seconds
EARLY, LATE = 300, 60  # some log a call's start, which may be followed by a wait in line, and some its end
MOST_UNLOGGED = 3  # titles and such, among the calls of one total
MOST_SUMMED = 500
BUCKET_BITS = 64

RELAYED = "port IS NOT NULL AND origin IS NULL"
SELECT = (
    "SELECT id, time, seconds, agent, port, pid, coalesce(summed, 1), input + cache_read + cache_write, cache_read,"
    " output, echo FROM requests WHERE time >= ? AND time < ? AND {} ORDER BY time, id"
)


class Row(Struct, gc=False, eq=False):
    id: int
    time: float
    seconds: float | None
    agent: str
    port: int | None
    pid: int | None
    requests: int
    prompt: int | None  # as one sum, since some agents log cache writes as input
    cache_read: int | None
    output: int | None
    was_echo: int | None
    is_echo: bool = False
    is_paired: bool = False

    @property
    def end(self) -> float:
        if self.seconds is not None:
            return self.time + self.seconds
        return self.time + (LONGEST_CALL_SECONDS if self.pid and is_alive(self.pid) else 0)

    @property
    def tokens(self) -> int:
        """Its counts as one number that adds up as they do."""
        return ((self.prompt or 0) << 2 * BUCKET_BITS) + ((self.cache_read or 0) << BUCKET_BITS) + (self.output or 0)

    def may_be_of(self, logged: "Row") -> bool:
        return self.agent == logged.agent or self.agent not in AGENTS


def mark_echoes(ledger: Ledger, changed_quarters: list[float]) -> bool:
    """Within a transaction. Returns whether a mark changed."""
    if not ledger.execute(f"SELECT 1 FROM requests WHERE {RELAYED} LIMIT 1"):
        return False
    reach = LONGEST_CALL_SECONDS + QUARTER
    blocks = {(start + shift) // BLOCK * BLOCK for start in changed_quarters for shift in (-reach, reach)}
    changes = [change for start in blocks for change in _changes_in(ledger, start, start + BLOCK)]
    ledger.execute_many("UPDATE requests SET echo = ? WHERE id = ?", changes)
    return bool(changes)


def _changes_in(ledger: Ledger, start: float, end: float) -> list[tuple[int | None, int]]:
    span = [start - BLOCK, end + LONGEST_CALL_SECONDS]
    if not (relayed := [Row(*row) for row in ledger.execute(SELECT.format(RELAYED), span)]):
        return []
    logged = [Row(*row) for row in ledger.execute(SELECT.format("origin IS NOT NULL"), span)]
    _match(relayed, logged)
    rows = (row for row in (*relayed, *logged) if start <= row.time < end)
    return [(row.is_echo or None, row.id) for row in rows if row.is_echo != bool(row.was_echo)]


def _match(relayed: list[Row], logged: list[Row]) -> None:
    """The surest evidence goes first, and a relayed call answers for one logged call at most."""
    singles, by_end = [row for row in logged if row.requests == 1], sorted(relayed, key=attrgetter("end"))
    counted = [row for row in by_end if row.prompt is not None]
    counts, prompt = attrgetter("prompt", "cache_read", "output"), attrgetter("prompt", "cache_read")
    _pair(counted, singles, counts, lambda call, row: True)
    _pair(counted, singles, counts, lambda call, row: True, EARLY, LATE)
    # Logged while it streamed, or when the user cut it short.
    _pair(counted, singles, prompt, lambda call, row: (row.output or 0) < (call.output or 0))
    for total in logged:
        if not total.is_paired and (total.port or total.requests > 1):
            total.is_echo = total.is_paired = _was_relayed(total, relayed)
    # Where one side has no counts, there is only the time to go by. So that side gives way, and no cost is lost.
    unplaced = [row for row in singles if not row.port]
    _pair(by_end, [row for row in unplaced if row.prompt is None], lambda row: None, lambda call, row: True)
    _pair([row for row in by_end if row.prompt is None], unplaced, lambda row: None, lambda call, row: True)


def _pair(
    relayed: list[Row],
    logged: list[Row],
    key: Callable[[Row], Hashable],
    fits: Callable[[Row, Row], bool],
    early: float = AT_ONCE,
    late: float = AT_ONCE,
) -> None:
    waiting = defaultdict[Hashable, list[Row]](list)
    for row in logged:
        if not row.is_paired:
            waiting[key(row)].append(row)
    for call in relayed:
        if call.is_paired or not (rows := waiting.get(key(call))):
            continue
        first, last = (bisect_left(rows, at, key=attrgetter("time")) for at in (call.time - early, call.end + late))
        for place in range(first, last):
            if call.may_be_of(row := rows[place]) and fits(call, row):
                call.is_paired = row.is_paired = True
                echo = call if call.prompt is None and row.prompt is not None else row
                echo.is_echo = True
                del rows[place]
                break


def _was_relayed(total: Row, relayed: list[Row]) -> bool:
    """A total is of one server and is dated at its last call. It names the gateway's port, or adds up exactly."""
    before = relayed[: bisect_left(relayed, total.time + AT_ONCE, key=attrgetter("time"))]
    if total.port and any(call.port == total.port and call.end + LATE > total.time for call in reversed(before)):
        return True
    calls = [call for call in before if call.prompt and not call.is_paired and call.may_be_of(total)]
    if total.requests > MOST_SUMMED or not any(call.end + LATE > total.time for call in calls):
        return False
    parts = _parts_of(total, calls)
    for call in parts:
        call.is_paired = True
    return bool(parts)


def _parts_of(total: Row, calls: list[Row]) -> list[Row]:
    """The latest calls, but for a few that the agent didn't log."""
    for unlogged in range(min(MOST_UNLOGGED, len(calls) - total.requests) + 1):
        latest = calls[-total.requests - unlogged :]
        tokens = [call.tokens for call in latest]
        excess, places = sum(tokens) - total.tokens, {size: place for place, size in enumerate(tokens)}
        if not unlogged and not excess:
            return latest
        if not unlogged or excess <= 0:
            continue
        for others in combinations(range(len(latest)), unlogged - 1):
            last = places.get(excess - sum(tokens[place] for place in others))
            if last is not None and last not in others:
                return [call for place, call in enumerate(latest) if place not in (last, *others)]
    return []
