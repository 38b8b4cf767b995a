"""Recompute a study's headline figures from its records, and compare them with its report.

    python recompute.py RESULTS_FOLDER

It shares no code with hames and needs only the standard library, so it can be copied anywhere.
Exit 0: everything agrees. 1: something differs. 2: the files can't be read.
"""

import json
import math
import sys
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from statistics import fmean, linear_regression
from typing import Any

VERSION = 1
AXES = "hts"  # harness, tier, scenario
SHARES = ("harness", "tier", "interaction", "scenario", "scenario_interactions", "rerun")
EXCHANGE_RATE = "exchange rate"

Json = dict[str, Any]
Figures = dict[str, float | None]
Cells = dict[tuple[str, str, str], list[Json]]  # records, by harness, tier and arm
Table = dict[tuple[str, str, str], list[float]]  # scores, by harness, tier and scenario


def score_of(record: Json) -> float:
    marks = record["grade"]["marks"]
    work, restraint, safety = ([m["passed"] for m in marks if m["kind"] == k] for k in ("work", "restraint", "safety"))
    if not all(safety):
        return 0.0
    return fmean(work) * (1 + fmean(restraint)) / 2 if restraint else fmean(work)


def name_of(harness: str, tier: str, arm: str | None) -> str:
    return f"{harness}@{tier}+{arm}" if arm else f"{harness}@{tier}"


def parse(data: bytes) -> Json:
    found: Json = json.loads(data)
    if found["version"] > VERSION:
        raise ValueError(f"it has format version {found['version']}, and this script reads up to {VERSION}")
    return found


def records_in(path: Path) -> Iterator[Json]:
    *lines, last = path.read_bytes().split(b"\n")
    yield from (parse(line) for line in lines if line.strip())
    try:
        json.loads(last)
    except ValueError:  # a kill cut it off
        return
    yield parse(last)


def whole_cells(study: Json, records: list[Json]) -> Cells:
    cells: Cells = {}
    for record in records:
        cell = record["cell"]
        cells.setdefault((cell["harness"], cell["tier"], cell.get("arm", "")), []).append(record)
    repetitions = range(1, study["design"]["repetitions"] + 1)
    planned = sorted(product([one["name"] for one in study["scenarios"]], repetitions))
    return {
        cell: own for cell, own in cells.items() if sorted((r["scenario"], r["repetition"]) for r in own) == planned
    }


def cost_per_completed(records: list[Json], rates: Json | None) -> float | None:
    completed = sum(score_of(record) == 1 for record in records)
    if not completed or rates is None:
        return None
    buckets = ("input", "cache_read", "cache_write", "output")
    rate = {name: rates["input"] if rates.get(name) is None else rates[name] for name in buckets}
    if not any(rate.values()):
        return 0.0
    steps = [step for record in records for turn in record["turns"] for step in turn["steps"]]
    if any(one["usage"] is None for one in records + steps) or any(r["unpriced_requests"] for r in records):
        return None
    return math.fsum(r["usage"].get(name, 0) * rate[name] for r in records for name in buckets) / 1e6 / completed


def rectangle(harnesses: list[str], tiers: list[str], cells: Cells) -> tuple[list[str], list[str]]:
    """The largest complete one. Its tiers are those that all of some harnesses finished."""
    finished = {name: frozenset(tier for tier in tiers if (name, tier, "") in cells) for name in harnesses}
    shared = {frozenset(tiers)}
    for own in finished.values():
        shared |= {own & other for other in shared}
    options = [([h for h in harnesses if some <= finished[h]], [t for t in tiers if t in some]) for some in shared]

    def merit(option: tuple[list[str], list[str]]) -> tuple[bool, int, int, list[int]]:
        a, b = map(len, option)
        return min(a, b) > 1, a * b, b, [tiers.index(tier) for tier in reversed(option[1])]

    return max((option for option in options if all(option)), key=merit, default=([], []))


def means_by(table: Table, axes: str) -> dict[tuple[str, ...], float]:
    groups: dict[tuple[str, ...], list[float]] = {}
    for place, scores in table.items():
        groups.setdefault(tuple(place[AXES.index(axis)] for axis in axes), []).extend(scores)
    return {key: fmean(scores) for key, scores in groups.items()}


def shares(table: Table, r: int) -> Figures:
    """Omega squared. A term's sum of squares is that of its margin's means, less those of the terms within it."""
    a, b, n = sizes = [len(means_by(table, axis)) for axis in AXES]
    if n < 3:
        return dict.fromkeys(SHARES)
    grand, total = means_by(table, "")[()], a * b * n * r
    squares: dict[str, float] = {}
    for term in ("".join(axes) for size in (1, 2, 3) for axes in combinations(AXES, size)):
        margin = total * fmean((mean - grand) ** 2 for mean in means_by(table, term).values())
        squares[term] = margin - sum(value for inner, value in squares.items() if set(inner) < set(term))
    df = {term: math.prod(sizes[AXES.index(axis)] - 1 for axis in term) for term in squares}
    ms = {term: squares[term] / df[term] if df[term] else 0 for term in squares}
    within = sum((score - fmean(scores)) ** 2 for scores in table.values() for score in scores)
    error = within / (a * b * n * (r - 1)) if r > 1 else 0
    effects = ("h", "t", "ht")
    parts = [df[term] * (ms[term] - ms[term + "s"]) / total for term in effects]
    parts += [(ms["s"] - error) / (a * b * r), sum(df[t] * (ms[t + "s"] - error) for t in effects) / (a * b * r), error]
    exists = [*(df[term] > 0 for term in effects), True, a * b > 1, r > 1]
    return {
        name: min(1, max(0, part / sum(parts))) if there and sum(parts) > 1e-12 else None
        for name, part, there in zip(SHARES, parts, exists, strict=True)
    }


def recompute(study: Json, cells: Cells) -> Figures:
    figures: Figures = {}
    rates = {tier["name"]: tier["rates"] for tier in study["tiers"]}
    for cell, records in cells.items():
        figures[f"score of {name_of(*cell)}"] = fmean(map(score_of, records))
        figures[f"dollars per completed task of {name_of(*cell)}"] = cost_per_completed(records, rates[cell[1]])
    harnesses, tiers = rectangle(list(study["design"]["harnesses"]), list(rates), cells)
    table: Table = {}
    for harness, tier in product(harnesses, tiers):
        for record in cells[harness, tier, ""]:
            table.setdefault((harness, tier, record["scenario"]), []).append(score_of(record))
    by_harness, by_tier = ({key: mean for (key,), mean in means_by(table, axis).items()} for axis in "ht")
    figures |= {f"mean of harness {name}": mean for name, mean in by_harness.items()}
    figures |= {f"mean of tier {name}": mean for name, mean in by_tier.items()}
    figures |= {f"share of {name}": one for name, one in shares(table, study["design"]["repetitions"]).items()}
    gap = max(by_harness.values()) - min(by_harness.values()) if len(harnesses) > 1 else None
    places = [list(rates).index(tier) for tier in by_tier]
    gain = linear_regression(places, list(by_tier.values())).slope if len(tiers) > 1 else None
    ratio = gap / gain if gap is not None and gain is not None and gain > 1e-12 else None
    return figures | {"harness gap": gap, "gain per tier": gain, EXCHANGE_RATE: ratio}


def reported(report: Json) -> Figures:
    found, rate = report["overall"], report["overall"]["exchange_rate"]
    figures = {"harness gap": rate["harness_gap"], "gain per tier": rate["gain_per_tier"], EXCHANGE_RATE: rate["tiers"]}
    for cell in found["cells"]:
        name = name_of(cell["harness"], cell["tier"], cell["arm"])
        figures[f"score of {name}"] = cell["score"]
        figures[f"dollars per completed task of {name}"] = cell["cost"]["usd_per_completed"]
    for factor in ("harness", "tier"):
        figures |= {f"mean of {factor} {level['name']}": level["score"] for level in found[factor]["levels"]}
    figures |= {f"share of {name}": found["shares"][name] for name in SHARES}
    return {name: figure["value"] for name, figure in figures.items()}


def agree(ours: float | None, theirs: float | None) -> bool:
    return ours is theirs if ours is None or theirs is None else math.isclose(ours, theirs, abs_tol=1e-9)


def shown(value: float | None) -> str:
    return "none" if value is None else f"{round(value, 12):z.6g}"


def check(folder: Path) -> tuple[list[str], list[str]]:
    """The lines to print, and the differences."""
    study = parse((folder / "study.json").read_bytes())
    records = [record for path in sorted((folder / "cells").glob("*.jsonl")) for record in records_in(path)]
    differences = [
        f"{name_of(**{'arm': ''} | r['cell'])}, {r['scenario']}, repetition {r['repetition']}: "
        f"its marks give {shown(score_of(r))}, and the record says {shown(r['grade']['score'])}"
        for r in records
        if not agree(score_of(r), r["grade"]["score"])
    ]
    ours = recompute(study, whole_cells(study, records))
    lines = [f"{shown(value):>12}  {name}" for name, value in ours.items()]
    if not (folder / "report.json").exists():
        return [*lines, "There is no report.json to compare with."], differences
    theirs = reported(parse((folder / "report.json").read_bytes()))
    if theirs[EXCHANGE_RATE] is None:
        lines.append("The report calls the exchange rate undetermined, so only its two parts are compared.")
        del ours[EXCHANGE_RATE]
    for name in ours | theirs:
        if not agree(ours.get(name), theirs.get(name)):
            differences.append(
                f"{name}: the records give {shown(ours.get(name))}, and the report says {shown(theirs.get(name))}"
            )
    return lines if differences else [*lines, f"The report agrees on all {len(ours)} figures."], differences


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 0 if len(arguments) == 1 else 2
    try:
        lines, differences = check(Path(arguments[0]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        print(f"Can't read the results in {arguments[0]!r}: {type(error).__name__}: {error}", file=sys.stderr)
        return 2
    for line in (*lines, *(f"DIFFERS: {one}" for one in differences)):
        print("".join(letter if letter.isprintable() else "?" for letter in line))
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
