"""Where each headline figure comes from."""

from collections.abc import Iterator

from hames.bench.analysis.evidence import FLAT_WITHIN, FLOOR_COMPLETES
from hames.bench.analysis.grid import Grid
from hames.bench.analysis.recommendation import AS_GOOD
from hames.bench.analysis.report import ClaimResult, Findings, LedgerEntry, Shares
from hames.bench.analysis.wording import points, shown
from hames.bench.records import Tier
from hames.core.text import count
from hames.ledger.amounts import to_digits


def ledger(grid: Grid, overall: Findings, claims: list[ClaimResult]) -> list[LedgerEntry]:
    return [
        *(_rates(tier) for tier in grid.study.tiers),
        *(LedgerEntry(name, value, "derived", how) for name, value, how in _derived(grid, overall, claims)),
        *(LedgerEntry(name, value, "assumed", use) for name, value, use in _assumed(grid)),
    ]


def _rates(tier: Tier) -> LedgerEntry:
    value = "unknown"
    if rates := tier.rates:
        named = {
            "in": rates.input,
            "cache read": rates.cache_read,
            "cache write": rates.cache_write,
            "out": rates.output,
        }
        value = ", ".join(f"{to_digits(rate, 6)} {name}" for name, rate in named.items() if rate is not None)
    return LedgerEntry(f"Rates of {tier.name}, per million tokens", value, "cited", tier.rates_source)


def _derived(grid: Grid, overall: Findings, claims: list[ClaimResult]) -> Iterator[tuple[str, str, str]]:
    over, exchange = f"over {count(len(grid.scenarios), 'scenario')}", overall.exchange_rate
    for level in (*overall.harness.levels, *overall.tier.levels):
        yield f"Score of {level.name}", points(level.score), f"The mean {over}, with Wilson's interval"
    yield "Harness gap", points(exchange.harness_gap), f"Best minus worst, paired {over}, with bounds from all pairs"
    yield "Gain per tier", points(exchange.gain_per_tier), f"The slope of score on place in the ladder, paired {over}"
    yield "Exchange rate", shown(exchange.tiers, unit=" tiers"), "Harness gap over gain per tier, with Fieller's bounds"
    for name in Shares.__struct_fields__:
        share = shown(getattr(overall.shares, name), 100, 0, "%")
        yield f"Share of variance: {name.replace('_', ' ')}", share, f"Omega squared, with a jackknife {over}"
    for cell in (cell for cell in overall.cells if not cell.arm):
        usd = shown(cell.cost.usd_per_completed, digits=4, unit=" dollars")
        yield (
            f"Cost per completed task of {cell.harness}@{cell.tier}",
            usd,
            "All usage at the cited rates, over completions",
        )
    for claim in claims:
        yield f"Claim {claim.id}", f"{claim.verdict}: {shown(claim.figure, digits=3)}", f"It is {claim.measure}"


def _assumed(grid: Grid) -> Iterator[tuple[str, str, str]]:
    claims = {claim.id for claim in grid.study.claims}
    yield "The ladder's order", ", ".join(grid.tiers), "Weakest first, as the plan gave it"
    yield "The ladder's steps", "equal", "Gain per tier and the exchange rate count each step as one"
    yield "The scenarios", "a random sample of your work", "Every interval is about more scenarios like these"
    yield "Escalation", "the next seat starts afresh", "Policies are replayed, and a real run hands on its files"
    yield "As good a policy", f"within {AS_GOOD * 100:.0f} points", "The routing block takes the cheapest of those"
    if "asking-is-flat" in claims:
        yield "Margin of equivalence", f"{FLAT_WITHIN * 100:.0f} points", "For the claim asking-is-flat"
    if "floor-is-protocol" in claims:
        yield "Failing", f"completing at most {FLOOR_COMPLETES:.0%}", "For the claim floor-is-protocol"
