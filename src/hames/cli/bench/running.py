"""`hames bench run` and `hames bench regrade`."""

import math
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from hames.cli.flags import max_usd_option
from hames.cli.output import json_option, print_json, write_line
from hames.core.errors import UsageError, refuse_in_run
from hames.core.text import count
from hames.ledger.amounts import dollars

if TYPE_CHECKING:
    from hames.bench.analysis.report import Power
    from hames.bench.store import Store
    from hames.bench.sweep.estimate import StageCost
    from hames.bench.sweep.executors import Executor
    from hames.bench.sweep.setup import Setup

MOST_WORKERS_BY_DEFAULT = 8

plan_argument = click.argument("plan", type=click.Path(path_type=Path))
results_option = click.option(
    "--results",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the results are kept.  [default: in the state folder, by the plan's name]",
)


@click.command()
@plan_argument
@click.option("--estimate", is_flag=True, help="Give the likely cost and power, and run nothing.")
@max_usd_option("the study and its earlier runs")
@click.option("--until", metavar="STAGE", help="Stop after this stage: probe, pilot or a seat of the ladder.")
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, 256),
    help=f"Sessions at once.  [default: one a core, up to {MOST_WORKERS_BY_DEFAULT}]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the sessions on this Dask cluster.")
@results_option
@json_option
def run(
    plan: Path,
    estimate: bool,
    max_usd: float | None,
    until: str | None,
    workers: int | None,
    scheduler: str | None,
    results: Path | None,
    as_json: bool,
) -> int:
    """Cross harnesses with a ladder of seats. Run it again to resume.

    \b
    A plan is a TOML file:
      harnesses = ["hames", "pi", "claude"]
      ladder = ["deepseek/deepseek-v4-flash", "deepseek/deepseek-v4-pro"]  # weakest first
      scenarios = ["V", "W", "F"]
      repetitions = 2

    \b
      hames bench run plan.toml --estimate
      hames bench run plan.toml --max-usd 20 --until pilot
    """
    from hames.bench.extras import require_extra

    if max_usd is not None and not 0 <= max_usd < math.inf:
        raise UsageError("bad_usage", "--max-usd must be a number of dollars, 0 or more.")
    if workers and scheduler is not None:
        raise UsageError("bad_usage", "Give --workers or --scheduler, not both: a cluster has its own threads.")
    require_extra("bench")
    from hames.bench.analysis.power import power
    from hames.bench.sweep.purse import spending
    from hames.bench.sweep.sweep import Sweep
    from hames.cli.progress import Progress

    setup, store = _open(plan, results)
    with closing(Progress()) as progress:
        sweep, study = Sweep(setup, store, progress), setup.study
        budget = setup.plan.budget_usd if max_usd is None else max_usd
        stages = sweep.estimate()
        able = power(len(study.scenarios), study.design.repetitions, len(study.design.harnesses), len(study.tiers))
        if estimate and as_json:
            print_json({"study": study.name, "stages": stages, "budget_usd": budget, "power": able})
            return 0
        _write_estimate(sys.stderr if as_json else sys.stdout, setup, stages, able, budget)
        if estimate:
            return 0
        refuse_in_run("run a study")
        swept = sweep.run(lambda: _executor(setup, workers, scheduler, progress.tell), budget, until)
    has_failed = bool(store.study().dropped)
    if as_json:
        print_json(swept)
        return int(has_failed)
    for cell, why in store.study().dropped.items():
        write_line(sys.stdout, f"{cell} is dropped: {why}", fg="red")
    whole = f"{len(study.cells) - len(swept.missing)} of {count(len(study.cells), 'cell')}"
    write_line(sys.stdout, f"{whole} complete. {spending(swept.spent_usd, swept.held_usd)}")
    write_line(sys.stdout, f"The results are in {swept.folder}")
    target = shlex.quote(str(results or plan))
    write_line(sys.stdout, f"Next: hames bench report {target}" if swept.complete else "To go on, run this again.")
    return int(has_failed)


@click.command()
@plan_argument
@results_option
@json_option
def regrade(plan: Path, results: Path | None, as_json: bool) -> int:
    """Grade a study's sessions again, after a grader has changed. It calls no model.

    \b
      hames bench regrade plan.toml
    """
    from hames.bench import regrading
    from hames.cli.progress import Progress

    setup, store = _open(plan, results)
    setup.require_same(store.study())
    with closing(Progress()) as progress, store.writing():
        done = regrading.regrade(setup.scenarios["main"], store, on_progress=lambda n: progress.show(f"{n} graded"))
    if as_json:
        print_json(done)
        return 0
    for one in done.changes:
        write_line(sys.stdout, f"{one.cell}, {one.scenario} #{one.repetition}: {one.before:.2f} -> {one.after:.2f}")
    write_line(
        sys.stdout, f"Graded {count(done.sessions, 'session')} again. {count(len(done.changes), 'score')} changed."
    )
    return 0


def _open(plan: Path, results: Path | None) -> tuple["Setup", "Store"]:
    from hames.bench.location import default_folder
    from hames.bench.store import Store
    from hames.bench.sweep.setup import Setup

    setup = Setup(plan)
    return setup, Store(results or default_folder(setup.plan.name))


def _executor(setup: "Setup", workers: int | None, scheduler: str | None, tell: Callable[[str], None]) -> "Executor":
    from hames.bench.extras import require_extra
    from hames.bench.sweep.executors import LocalExecutor

    if scheduler is None:
        setup.require_here(tell)
        return LocalExecutor(workers or min(os.cpu_count() or 1, MOST_WORKERS_BY_DEFAULT))
    require_extra("cluster")
    from hames.bench.sweep.cluster import ClusterExecutor

    return ClusterExecutor(scheduler)


def _write_estimate(
    out: TextIO, setup: "Setup", stages: list["StageCost"], able: "Power", budget: float | None
) -> None:
    study = setup.study
    sizes = [count(len(study.cells), "cell"), count(len(study.scenarios), "scenario")]
    write_line(out, f"{study.name}: {' x '.join(sizes)} x {count(study.design.repetitions, 'repetition')}", bold=True)
    width = max(len(stage.stage) for stage in stages)
    for stage in (stage for stage in stages if stage.sessions):
        cost = f"about {dollars(stage.usd)}, or {dollars(stage.usd_without_cache)} with no cache ({stage.basis})"
        left = f"{stage.sessions_left} of {stage.sessions} sessions left: {cost}" if stage.sessions_left else "done"
        write_line(out, f"  {stage.stage:{width}}  {left}")
    total = sum(stage.usd for stage in stages)
    write_line(
        out, f"In all, about {dollars(total)}." + ("" if budget is None else f" The budget is {dollars(budget)}.")
    )
    if able.half_width is None or able.power_10_points is None or able.power_20_points is None:
        write_line(out, "With one harness or one scenario, it can show no gap between harnesses.")
        return
    chances = f"a true gap of 10 points {able.power_10_points:.0%} of the time, and of 20 {able.power_20_points:.0%}"
    write_line(
        out, f"It should measure a gap between harnesses to ±{100 * able.half_width:.0f} points, and see {chances}."
    )
    write_line(out, able.assumptions)
