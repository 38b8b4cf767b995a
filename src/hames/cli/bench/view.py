"""A study's report, in a screenful."""

import sys
from pathlib import Path

from hames.bench.analysis.report import Report
from hames.bench.report import views, wording
from hames.cli.output import write_line
from hames.cli.tables import write_table
from hames.core.text import count, one_line

LONGEST_LINE = 600
VERDICT_COLOURS = {"held": "green", "flipped": "yellow"}


def show_summary(report: Report, page: Path) -> None:
    scenarios, sessions = count(len(report.overall.scenarios), "scenario"), count(report.sessions, "session")
    _say(f"{report.name}: {sessions} on {scenarios}. Scores are from 0 to 100, with 95% intervals.")
    for show in (_scores, _effects, _claims, _caveats, _recommendation):
        show(report)
    write_line(sys.stdout, f"\nThe whole report: {page}")


def _scores(report: Report) -> None:
    scores = {place: cell.score for place, cell in views.main_cells(report.overall).items()}
    shown = {place: wording.with_interval(score, wording.points) for place, score in scores.items()}
    heading = ["harness", *(f"{rung}. {tier.name}" for rung, tier in enumerate(report.tiers, 1))]
    rows = [[name, *(shown.get((name, tier.name), "missing") for tier in report.tiers)] for name in report.harnesses]
    write_line(sys.stdout)
    write_table([heading, *rows], labels=1)
    _say(f"Floor: {wording.floor(views.floor_of(report, report.overall))}")
    for one in report.missing:
        _say(f"Missing {one.cell}: {one.reason}", "yellow")


def _effects(report: Report) -> None:
    found, rate = report.overall, report.overall.exchange_rate
    effects = {
        "harness": (found.shares.harness, found.harness.test),
        "tier": (found.shares.tier, found.tier.test),
        "interaction": (found.shares.interaction, found.interaction.test),
    }
    rows = [
        [name, wording.with_interval(share, wording.percent), wording.p_value(test.p)]
        for name, (share, test) in effects.items()
    ]
    write_line(sys.stdout)
    write_table([["effect", "share of variance", "p"], *rows], labels=1)
    write_line(sys.stdout)
    _say(f"Harness gap, best minus worst: {wording.with_interval(rate.harness_gap, wording.points, ' points')}")
    _say(f"Gain per tier: {wording.with_interval(rate.gain_per_tier, wording.signed, ' points')}")
    _say(f"Exchange rate: {wording.exchange_rate(rate)}. {wording.sentence(rate.tiers.reason)}")


def _claims(report: Report) -> None:
    if report.claims:
        write_line(sys.stdout)
    for claim in report.claims:
        line = f"{claim.verdict:<12}  {one_line(claim.text, LONGEST_LINE)}"
        write_line(sys.stdout, line, fg=VERDICT_COLOURS.get(claim.verdict))
        if claim.verdict == "undetermined":
            write_line(sys.stdout, f"{'':<12}  {one_line(wording.sentence(claim.reason), LONGEST_LINE)}", dim=True)


def _caveats(report: Report) -> None:
    write_line(sys.stdout)
    for caveat in (one for one in report.caveats if not one.startswith("Missing")):  # those stand under the scores
        _say(caveat, "yellow")


def _recommendation(report: Report) -> None:
    advice = report.recommendation
    write_line(sys.stdout, f"\nBetter model or better harness? {wording.answer(report)}", bold=True)
    _say(advice.why)
    if advice.routing_toml:
        write_line(sys.stdout, f"\nThe best that was seen, to paste into config.toml:\n\n{advice.routing_toml.strip()}")


def _say(text: str, colour: str | None = None) -> None:
    write_line(sys.stdout, one_line(text, LONGEST_LINE), fg=colour)
