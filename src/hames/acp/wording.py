"""hames's own words for an editor, which renders them as Markdown."""

import re

from hames.core.outcome import Outcome
from hames.core.text import count, one_line, printable
from hames.ledger.meter import Totals

CODE_OR_MARKUP = re.compile(r"(`[^`\n]+`)|[\\`*_~\[\]<>]")


def plain(text: str) -> str:
    """Only `code` keeps its meaning, so a quoted name or error can't become a link, an image or HTML."""
    return CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", printable(text)).replace("\n", "  \n")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def verdict(outcome: Outcome) -> str:
    proof = (" (verified)" if outcome.verified else " (unverified)") * (outcome.state == "success")
    return f"{outcome.state}{proof}"


def conclusion(outcome: Outcome) -> str:
    refusals = [f"Refused: {one_line(one.what, 400)}. Allow it with {one.allow_with}" for one in outcome.refused]
    lines = [one_line(outcome.reason, 2000), *refusals, spend(outcome)]
    return f"**{verdict(outcome)}:** " + plain("\n".join(lines))


def spend(totals: Outcome | Totals) -> str:
    cost, tokens = "cost unknown", "tokens unknown"
    if (usd := totals.cost_usd) is not None:
        cost = f"${usd:.{6 if 0 < usd < 0.001 else 4}f}"
        cost += f" and {totals.unpriced_requests} unpriced" * bool(totals.unpriced_requests)
    if usage := totals.usage:
        tokens = f"{usage.prompt:,} tokens in ({usage.cache_read:,} cached), {usage.output:,} out"
        tokens += f", {totals.requests_without_usage} uncounted" * bool(totals.requests_without_usage)
    return f"{cost}; {count(totals.requests, 'request')}, {tokens}"
