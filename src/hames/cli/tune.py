import sys
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from hames.cli.flags import dry_run_option
from hames.cli.output import json_option, print_json, write_line
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.text import one_line
from hames.upkeep.tuner.wording import DONE, describe_regression, described, spelled

if TYPE_CHECKING:
    from hames.upkeep.tuner.passes import Report

INTENDED = {"tune": "Would change", "revert": "Would revert", "drop": "Would drop"}
LONGEST_LINE = 1000


@click.command()
@click.argument("key", required=False)
@dry_run_option
@click.option("--revert", is_flag=True, help="Take back the latest change, or the latest to KEY.")
@click.option("--log", is_flag=True, help="List the audit log.")
@json_option
def tune(key: str | None, dry_run: bool, revert: bool, log: bool, as_json: bool) -> int:
    """Change at most one setting of a seat or an MCP server, from its own figures in the ledger.

    \b
      hames tune --dry-run
      hames tune
      hames tune --revert seats.careful.effort
      hames tune --log
    """
    from hames.upkeep.tuner import passes

    if log and (revert or dry_run):
        raise UsageError("bad_usage", "--log only lists, so it goes with neither --revert nor --dry-run.")
    if key is not None and not revert:
        raise UsageError("bad_usage", "A key goes with --revert. A pass chooses its own.")
    if log:
        _list_log(as_json)
        return 0
    report = passes.revert(key, dry_run) if revert else passes.tune(dry_run)
    if as_json:
        unchanged = [{"key": one.key, "value": one.value, "reason": one.reason} for one in report.unchanged]
        print_json({"dry_run": dry_run} | asdict(report) | {"unchanged": unchanged})
    else:
        _show(report, dry_run)
    return 0


def _show(report: "Report", dry_run: bool) -> None:
    if change := report.change:
        _say(f"{(INTENDED if dry_run else DONE)[change.action]} {described(change)}")
    else:
        _say("Nothing to change." if report.unchanged else "Nothing to change: your config has no seat or MCP server.")
    for one in report.unchanged:
        write_line(sys.stdout, "  " + one_line(f"{one.key} stays {spelled(one.value)}: {one.reason}", LONGEST_LINE))
    for fall in report.regressions:
        _say(describe_regression(fall))


def _list_log(as_json: bool) -> None:
    from hames.upkeep.tuner.audit import Audit
    from hames.upkeep.tuner.settings import Settings
    from hames.upkeep.tuner.standing import entries_in_force

    entries = Audit(state_folder()).entries
    standing = entries_in_force(Settings(), entries)
    if as_json:
        print_json({"log": [asdict(entry) | {"in_force": entry in standing} for entry in entries]})
        return
    for entry in entries:
        mark = " (in force)" if entry in standing else ""
        _say(f"{entry.time:%Y-%m-%d %H:%M} UTC {DONE[entry.action]} {described(entry)}{mark}")
    if not entries:
        _say("The tuner has changed nothing.")


def _say(text: str) -> None:
    write_line(sys.stdout, one_line(text, LONGEST_LINE))
