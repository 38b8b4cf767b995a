import gc
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import click
from msgspec.structs import replace

from hames.cli.cost.query import comparison, make_query
from hames.cli.flags import csv_option, require_one_format, since_option, tz_option
from hames.cli.ledgers import explaining_ledger_errors, open_ledger
from hames.cli.output import json_option, print_json, warn, write_line
from hames.cli.progress import Progress
from hames.config.layers import Layers
from hames.config.load import bad_config
from hames.config.paths import config_file, state_folder
from hames.config.schema import Config
from hames.config.trust import Baseline
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.text import count, suggestion
from hames.ledger.budget import shared_allowances
from hames.ledger.importers import AGENTS
from hames.ledger.importing import import_new
from hames.ledger.prices import PriceList
from hames.ledger.query import LABELS, PERIODS
from hames.ledger.report import report
from hames.ledger.repricing import price_the_unpriced, reprice, unused_prices


@click.command()
@click.option("--by", metavar="KEYS", multiple=True, help=f"Group by any of: {', '.join(PERIODS + LABELS)}.")
@since_option
@click.option("--until", metavar="WHEN", help="To the end of this.")
@tz_option
@click.option(
    "--where", metavar="KEY=VALUE", multiple=True, help="Only these rows; * matches anything. Can be repeated."
)
@click.option("--compare", metavar="SEAT", help="Show what the same tokens would have cost on this seat.")
@click.option(
    "--reprice", "repricing", is_flag=True, help="First price the span's requests again, with today's config."
)
@click.option("--no-import", is_flag=True, help="Don't look at other agents' logs.")
@csv_option
@json_option
def cost(
    by: tuple[str, ...],
    since: str | None,
    until: str | None,
    tz: str,
    where: tuple[str, ...],
    compare: str | None,
    repricing: bool,
    no_import: bool,
    as_csv: bool,
    as_json: bool,
) -> int:
    """Show what all your agents have spent. It imports what is new in their logs first, and keeps it.

    \b
      hames cost
      hames cost --by agent,model --since 7d
      hames cost --by session --where project=. --csv
      hames cost --since "last month" --until "last month" --compare deepseek
    """
    gc.disable()  # an import makes millions of objects, and no cycles
    require_one_format(as_csv, as_json)
    state, project, now = state_folder(), Project.around(Path()), datetime.now(UTC)
    config, users = _configs(project, state)
    query = replace(make_query(by, since, until, tz, where, now), subscriptions=users.subscriptions)
    if repricing and where:
        raise UsageError("bad_usage", "--reprice covers a whole span. Bound it with --since and --until, not --where.")
    if compare:
        compare, tariff = comparison(compare, config, state)
        query = replace(query, compare=tariff)
    for agent in users.subscriptions:
        if agent not in AGENTS:
            hint = suggestion(agent, list(AGENTS))
            raise bad_config(config_file(), f"'subscriptions' names no agent '{agent}'.{hint}")
    prices = PriceList(users, state)
    if not no_import:
        with explaining_ledger_errors(), closing(Progress()) as progress:
            import_new(state, prices, lambda done, total: progress.show(_imported(done, total)))
    with open_ledger() as ledger:
        price_the_unpriced(ledger, prices)
        if repricing:
            write_line(sys.stderr, f"Repriced {count(reprice(ledger, prices, query.since, query.until), 'row')}.")
        found = report(ledger, query)
        if repricing:
            found.warnings += unused_prices(ledger, users)
        by_agent = None if by or as_csv or as_json else report(ledger, replace(query, by=("agent",)))
        budgets = shared_allowances(config.budget.day_usd, config.budget.month_usd, ledger, now)
    if no_import:
        found.warnings.append("Nothing was imported, so other agents' latest use may be missing.")
    if as_json:
        found.total["budget_left_usd"] = {period: round(one.left, 9) for period, one in budgets.items()}
        print_json(found)
        return 0
    if as_csv:
        from hames.cli.tables import write_csv

        names = list(found.rows[0] if found.rows else (*query.by, *found.total))
        write_csv([names, *(list(row.values()) for row in found.rows)])
    else:
        from hames.cli.cost.view import show_report

        show_report(found, by_agent, query, budgets, compare, now)
    warn(found.warnings)
    return 0


def _configs(project: Project, state: Path) -> tuple[Config, Config]:
    """This project's, and the user's alone: the ledger is of every project, so no one of them sets its prices."""
    layers = Layers(project, Baseline(state, project).is_trusted)
    has_own = any(path not in layers.user_files for paths in layers.sources.values() for path in paths)
    return layers.config, Layers(project, lambda path, text: False).config if has_own else layers.config


def _imported(done: int, total: int) -> str:
    return f"Importing logs: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
