"""The same records always give the same report."""

from hames.bench.analysis.caveats import caveats, cell_conditions
from hames.bench.analysis.claims import judge_claims
from hames.bench.analysis.costs import billed
from hames.bench.analysis.findings import findings
from hames.bench.analysis.grid import Grid
from hames.bench.analysis.ledger import ledger
from hames.bench.analysis.policies import policies
from hames.bench.analysis.recommendation import recommend
from hames.bench.analysis.report import MissingCell, Report
from hames.bench.analysis.sides import mark_rates, side_studies
from hames.bench.records import Results


def analyse(results: Results) -> Report:
    study, grid = results.study, Grid(results)
    records = [record for cell in results.cells.values() for record in cell]
    overall, replayed, claims = findings(grid), policies(grid), judge_claims(grid)
    return Report(
        study=study.id,
        name=study.name,
        registered=study.registered,
        claims_hash=study.claims_hash,
        harnesses=grid.harnesses,
        tiers=study.tiers,
        repetitions=study.design.repetitions,
        sessions=len(records),
        billed_usd=billed(records),
        other_usd=results.other_usd,
        floor=study.floor,
        missing=[MissingCell(str(cell), reason) for cell, reason in results.missing.items()],
        crossed=grid.crossed,
        overall=overall,
        suites=[findings(Grid(results, suite)) for suite in dict.fromkeys(one.suite for one in study.scenarios)],
        conditions=[cell_conditions(grid, cell) for cell in grid.cells],
        marks=mark_rates(grid),
        sides=side_studies(grid),
        policies=replayed,
        claims=claims,
        recommendation=recommend(grid, overall, replayed),
        ledger=ledger(grid, overall, claims),
        caveats=list(caveats(grid)),
    )
