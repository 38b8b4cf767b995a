"""How every front end words a result."""

from hames.core.outcome import Outcome
from hames.core.text import count
from hames.ledger.meter import Totals


def verdict(outcome: Outcome) -> str:
    proof = (" (verified)" if outcome.verified else " (unverified)") * (outcome.state == "success")
    return f"{outcome.state}{proof}"


def spend(totals: Outcome | Totals) -> str:
    cost, tokens = "cost unknown", "tokens unknown"
    if (usd := totals.cost_usd) is not None:
        cost = f"${usd:.{6 if 0 < usd < 0.001 else 4}f}"
        cost += f" and {totals.unpriced_requests} unpriced" * bool(totals.unpriced_requests)
    if usage := totals.usage:
        tokens = f"{usage.prompt:,} tokens in ({usage.cache_read:,} cached), {usage.output:,} out"
        tokens += f", {totals.requests_without_usage} uncounted" * bool(totals.requests_without_usage)
    return f"{cost}; {count(totals.requests, 'request')}, {tokens}"
