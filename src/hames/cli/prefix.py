import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click
import msgspec

from hames.cli.output import json_option, print_json, write_line
from hames.cli.run_flags import sandbox_option, seat_option, trust_option
from hames.config.schema import Backend
from hames.core.role import AGENT, IMPLEMENT
from hames.core.text import BYTES_PER_TOKEN, one_line
from hames.runner.options import Options
from hames.runner.prefix_audit import DAYS, Audit, RolePrefix, audit
from hames.runner.sitting import Sitting


@click.command()
@click.option("--role", "roles", metavar="NAME", multiple=True, help="Only this role. Can be repeated.")
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="Measure this guest too. Can be repeated.")
@click.option("--max-tokens", metavar="N", type=click.IntRange(0), help="Exit 1 if a role sends more than this.")
@seat_option
@trust_option
@sandbox_option
@json_option
def prefix(
    roles: tuple[str, ...],
    agents: tuple[str, ...],
    max_tokens: int | None,
    seat: str | None,
    trust_project: bool,
    sandbox: Backend | None,
    as_json: bool,
) -> int:
    """Itemise what each role sends before any work, and what that costs a day.

    \b
      hames prefix
      hames prefix --role implement --max-tokens 1500
      hames prefix --agent claude --agent codex
    """
    if agents and not roles:
        roles = (IMPLEMENT,)  # which a guest is compared with
    options = Options(folder=Path(), seat=seat, trust_project=trust_project, sandbox=sandbox)
    with closing(Sitting(options, lambda event: None, None)) as sitting:
        found = audit(sitting, list(roles), agents)
        sitting.policy.report_held_keys(found.notices.append)
    over = [role for role in found.roles if max_tokens is not None and role.tokens > max_tokens]
    if as_json:
        print_json(msgspec.to_builtins(found) | {"max_tokens": max_tokens, "over": [_whose(role) for role in over]})
        return int(bool(over))
    for line in audit_lines(found, in_full=bool(roles)):
        is_heading = line.endswith(":") and not line.startswith(" ")
        write_line(sys.stdout, line, bold=is_heading or None)
    for role in over:
        write_line(
            sys.stdout, f"{_whose(role)} sends {role.tokens:,} tokens, over the limit of {max_tokens:,}.", fg="red"
        )
    return int(bool(over))


def audit_lines(found: Audit, in_full: bool = True) -> Iterator[str]:
    unused = [] if in_full else [one for one in found.roles if not one.requests_per_day and one.role != IMPLEMENT]
    itemised = [one for one in found.roles if one not in unused]
    for role in itemised:
        rate = f"{role.requests_per_day:g} request{'' if role.requests_per_day == 1 else 's'} a day"
        yield f"{_whose(role)}, on seat {role.seat}, at {rate}{'' if role.agent == AGENT else ', as for hames'}:"
        yield f"  {'':44} {'bytes':>8} {'tokens':>8} {'$ a day':>10}"
        for part in role.parts:
            yield _row(_part_name(part.kind, part.name), part.bytes, part.tokens, part.usd_per_day)
        yield _row("total", role.bytes, role.tokens, role.usd_per_day)
        if role.agent != AGENT:
            yield f"  That is {role.bytes / found.roles[0].bytes:.1f} times what hames's {found.roles[0].role} sends."
        yield from (f"  To cut: {advice}" for advice in role.advice)
        yield ""
    if unused:
        yield f"Not used in the last {DAYS} days, and itemised by --role NAME:"
        for role in unused:
            yield _row(role.role, role.bytes, role.tokens, role.usd_per_day)
            yield from (f"    To cut: {advice}" for advice in role.advice)
        yield ""
    yield from found.notices
    if not any(role.advice or role.agent != AGENT for role in found.roles):
        yield "There is nothing worth cutting."
    yield f"A token is taken as {BYTES_PER_TOKEN} bytes. Use and caching are those of your last {DAYS} days."


def _whose(prefix: RolePrefix) -> str:
    return prefix.role if prefix.agent == AGENT else prefix.agent


def _part_name(kind: str, name: str) -> str:
    if kind == "skills":
        return "the list of skills"
    return name if kind in ("system", "instructions", "memory", "context") else f"{kind} {name}"


def _row(name: str, size: int, tokens: int, usd: float | None) -> str:
    return f"  {one_line(name, 44):44} {size:8,} {tokens:8,} {'unknown' if usd is None else f'{usd:.4f}':>10}"
