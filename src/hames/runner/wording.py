"""How every front end words a result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from hames.core.events import CheckStarted
from hames.core.outcome import Fault, Outcome, State
from hames.core.role import AGENT
from hames.core.text import count

if TYPE_CHECKING:
    from hames.core.usage import Totals


def verdict(outcome: Outcome) -> str:
    if outcome.state != "success":
        return outcome.state
    return "success (verified)" if outcome.verified else "success (unverified)"


def fault_line(fault: Fault) -> str:
    from hames.notebook.faults.tally import FIX_BY_SIDE

    return f"The fix belongs in the {FIX_BY_SIDE[fault.side]}. `hames faults` lists this run as {fault}."


def check_subject(event: CheckStarted) -> str:
    if event.on_starting_tree:
        return f"{event.command} (on the starting tree)"
    if event.with_original_tests:
        return f"{event.command} (with the original tests)"
    return f"{event.command} (on a copy)" if event.on_a_copy else event.command


def run_cost(cost: float | None) -> str:
    """Finer than a report's amounts, so that each call is seen to add to it."""
    return "cost unknown" if cost is None else f"${cost:.{6 if 0 < cost < 0.001 else 4}f}"


def spend(totals: "Outcome | Totals") -> str:
    cost, tokens = run_cost(totals.cost_usd), "tokens unknown"
    if totals.cost_usd is not None and totals.unpriced_requests:
        cost += f" and {totals.unpriced_requests} unpriced"
    if usage := totals.usage:
        tokens = f"{usage.prompt:,} tokens in ({usage.cache_read:,} cached), {usage.output:,} out"
        if totals.requests_without_usage:
            tokens += f", {totals.requests_without_usage} uncounted"
    return f"{cost}; {count(totals.requests, 'request')}, {tokens}"


def tally(states: Mapping[State, int]) -> str:
    return ", ".join(f"{number} {state}" for state, number in states.items())


def worked_by(agent: str, seat: str | None) -> str:
    if agent == AGENT:
        return f"on seat {seat}"
    return f"by {agent} on seat {seat}" if seat else f"by {agent}"
