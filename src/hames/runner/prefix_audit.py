"""What each role sends before any work, what that costs, and what to cut."""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hames.config.paths import config_file
from hames.core.deadline import Deadline, Stop
from hames.core.errors import HamesError
from hames.core.role import AGENT, IMPLEMENT, Role
from hames.core.seat import Seat
from hames.core.text import BYTES_PER_TOKEN, suggestion
from hames.core.usage import Usage
from hames.extensions.instructions import Instructions
from hames.ledger.prices import rates_for
from hames.ledger.rates import cost_of
from hames.runner.kit import Kit
from hames.runner.memory import Memory
from hames.runner.sitting import Sitting
from hames.runner.supplies import Supplies
from hames.runner.workshop import instruction_limit

DAYS = 14
LARGE_TOKENS = {"instructions": 500, "role": 500, "tool": 200, "guidance": 200, "plugin": 200, "memory": 1000}
ADVICE = {
    "instructions": "Keep only the rules that every task needs. Move the rest to a skill, or to an AGENTS.md in the "
    "folder that it is about.",
    "role": "Move its procedures to a skill.",
    "tool": "Leave it out of this role's tools, give it to a lane, or have its plugin offer it on demand.",
    "guidance": "It goes wherever its tool does, so leave the tool out of this role or offer it on demand.",
    "plugin": "Disable the plugin where you don't need it.",
    "memory": "Merge or delete notes. `hames memory lint` names those that repeat or are never retrieved.",
}


class Part(Struct, frozen=True):
    kind: str
    name: str
    bytes: int
    tokens: int
    usd_per_day: float | None


class RolePrefix(Struct, frozen=True):
    role: str
    seat: str
    bytes: int
    tokens: int
    requests_per_day: float
    usd_per_day: float | None
    parts: list[Part]
    advice: list[str]
    agent: str = AGENT


class Audit(Struct, frozen=True):
    roles: list[RolePrefix]
    notices: list[str]  # what was cut, skipped or refused


def audit(sitting: Sitting, role_names: list[str], guests: Sequence[str] = (), stop: Stop | None = None) -> Audit:
    """Of every role, unless some are named. Guests are priced at the seat and use of the role `implement`."""
    supplies, shops, notices, roles = sitting.opening.supplies, sitting.opening.shops, list[str](), []
    sandbox = next(iter(shops.values())).shell.sandbox if shops else sitting.opening.sandbox(read_only=True)
    read_only = sitting.brief("", None).read_only

    def may_read(path: Path) -> bool:
        return not sandbox.boundary.denial(path.resolve(), write=False)

    for name in role_names or list(supplies.roles):
        try:
            role = supplies.role(name)
        except HamesError as error:
            if role_names:
                raise
            notices.append(error.message)
            continue
        seat = sitting.staff.seat(role, needs_key=False)
        kit = Kit(supplies, role, read_only=read_only or role.read_only, confines=sandbox.confines, guided=seat.guided)
        instructions = Instructions(supplies.project, instruction_limit(seat), notices.append, may_read)
        memory = Memory(supplies.project, sitting.state).index(seat.context, notices.append, may_read)
        sections = kit.sections(instructions.at_start(config_file().parent), memory)
        sizes = [(kind, name, len(text.encode(errors="replace"))) for kind, name, text in sections]
        sizes += [("tool", tool.spec.name, len(msgspec.json.encode(tool.spec))) for tool in kit.sent_tools]
        roles.append(_priced(sitting, role, seat, sizes))
        notices += _missing_tools(kit, seat)
    for name in dict.fromkeys(name.strip().lower() for name in guests):
        if name != AGENT:
            roles.append(_of_guest(sitting, name, stop))
    return Audit(roles, list(dict.fromkeys([*notices, *_names_of_nothing(supplies), *supplies.library.full_report()])))


def _of_guest(sitting: Sitting, name: str, stop: Stop | None) -> RolePrefix:
    from hames.runner.guests.first_request import guest_sizes

    opening, role = sitting.opening, sitting.opening.supplies.role(IMPLEMENT)
    seat = sitting.staff.seat(role, needs_key=False)
    sizes = guest_sizes(name, seat, opening.sandbox(read_only=True), opening.ledger, Deadline(None, stop))
    return replace(_priced(sitting, role, seat, sizes), agent=name, advice=[])


def _priced(sitting: Sitting, role: Role, seat: Seat, sizes: list[tuple[str, str, int]]) -> RolePrefix:
    requests, cached, written = _daily_use(sitting, role.name)
    price = rates_for(seat, sitting.state).at(datetime.now(UTC), 0)
    million = Usage(*(round(10**6 * one) for one in (requests - cached - written, cached, written)))

    def daily(tokens: int) -> float | None:
        return round(cost_of(million, price) * tokens / 10**6, 8) if price else None

    tokens = [math.ceil(size / BYTES_PER_TOKEN) for _, _, size in sizes]
    parts = [Part(*size, number, daily(number)) for size, number in zip(sizes, tokens, strict=True)]
    large = (part for part in parts if part.tokens > LARGE_TOKENS.get(part.kind, part.tokens))
    advice = [
        f"{part.name} is {part.tokens / sum(tokens):.0%} of it. {ADVICE[part.kind]}"
        for part in sorted(large, key=lambda part: -part.tokens)
    ]
    total = sum(part.bytes for part in parts)
    return RolePrefix(role.name, seat.name, total, sum(tokens), round(requests, 2), daily(sum(tokens)), parts, advice)


def _daily_use(sitting: Sitting, role: str) -> tuple[float, float, float]:
    """Requests a day, and how many of them read or wrote the cache. The prefix comes first, so any hit covers it."""
    since, ledger = time.time() - DAYS * 86400, sitting.opening.ledger
    ours = "FROM requests WHERE agent = ? AND time > ? AND status = 'ok'"
    [(first,)] = ledger.execute(f"SELECT min(time) {ours}", [AGENT, since])
    [counts] = ledger.execute(
        f"SELECT count(*), total(cache_read > 0), total(cache_read = 0 AND cache_write > 0) {ours}"
        " AND coalesce(role, ?) = ?",
        [AGENT, since, IMPLEMENT, role],
    )
    days = max(1, (time.time() - first) / 86400) if first else 1
    return counts[0] / days, counts[1] / days, counts[2] / days


def _names_of_nothing(supplies: Supplies) -> Iterator[str]:
    """These are no errors in a run, since the same config may serve a project or a machine that has them."""
    config = supplies.config
    for name in (name for name in config.roles if name not in supplies.roles):
        yield f"[roles.{name}] names no role.{suggestion(name, list(supplies.roles))}"
    for name in (name for name in config.plugins if name not in supplies.plugins.installed):
        yield f"[plugins.{name}] names no installed plugin.{suggestion(name, supplies.plugins.installed)}"
    for name, lane in config.lanes.items():
        yield from (
            f"The lane '{name}' wants '{one}', which is no MCP server." for one in lane.servers if one not in config.mcp
        )
    for page in supplies.library.roles.values():
        if (seat := page.fields.get("seat")) and seat not in config.seats:
            yield f"The role '{page.name}' wants the seat '{seat}', which the config lacks, so it gets the session's."


def _missing_tools(kit: Kit, seat: Seat) -> Iterator[str]:
    named = [name for name in kit.role.tools or () if "*" not in name and not name.startswith(("!", "mcp__"))]
    if not seat.guided and (missing := [name for name in named if not kit.has(name)]):
        yield f"The role '{kit.role.name}' lists tools that it doesn't get here: {', '.join(missing)}"
