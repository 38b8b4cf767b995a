"""`hames faults`: the failed runs, their labels, and where the fixes belong."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource
from msgspec.structs import asdict, replace

from hames.cli import completion
from hames.cli.flags import all_option, limit_option, since_option
from hames.cli.groups import Group
from hames.cli.ledgers import open_ledger
from hames.cli.output import json_option, print_json, write_line
from hames.config.paths import state_folder
from hames.core.dates import parse_span
from hames.core.errors import HamesError, UsageError
from hames.core.project import Project
from hames.core.text import clean, count, one_line
from hames.ledger.store import Ledger
from hames.notebook.faults import store
from hames.notebook.faults.label import parse_label
from hames.notebook.faults.store import Failure
from hames.notebook.faults.tally import Tally, tally

if TYPE_CHECKING:
    from hames.core.usage import Totals
    from hames.runner.judging.suggestions import Suggestion

LONGEST_NOTE = 500


@click.group(cls=Group, invoke_without_command=True)
@all_option
@since_option
@limit_option("runs")
@click.option("--no-suggest", is_flag=True, help="Don't ask judge.seat to suggest a side for the unlabelled runs.")
@json_option
@click.pass_context
def faults(
    context: click.Context, everywhere: bool, since: str | None, limit: int, no_suggest: bool, as_json: bool
) -> int:
    """List failed runs with their labels, and tally where the fixes belong.

    \b
      hames faults --since 7d
      hames faults label 3f2a planner-executor harness --note "The plan named no files."
    """
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) != ParameterSource.DEFAULT for name in context.params):
            raise UsageError("bad_usage", "Options go after `label`. See hames faults label --help.")
        return 0
    project = None if everywhere else Project.around(Path())
    start = 0 if since is None else parse_span(since, None, datetime.now(UTC))[0]
    with open_ledger() as ledger:
        failures, totals = store.latest(ledger, project, start, limit), tally(ledger, project, start)
        suggestions, spent = ({}, None) if no_suggest else _suggest(ledger, failures)
    if as_json:
        runs = [asdict(one) | {"suggestion": suggestions.get(one)} for one in failures]
        print_json({"runs": runs, "tally": totals, "spent": spent})
    elif not totals.failed:
        where = "" if everywhere else " here. Look in every project with --all"
        when = " in that time" if since else ""
        write_line(sys.stdout, f"No run has failed{when}{where}.")
    else:
        _show_failures(failures, totals.failed, everywhere, suggestions)
        _show_tally(totals)
        if spent and (suggestions or spent.requests):
            from hames.runner.wording import spend

            write_line(sys.stdout, f"\nSuggestions: {spend(spent)}. Skip them with --no-suggest.", dim=True)
    return 0


@faults.command()
@click.argument("session", shell_complete=completion.sessions)
@click.argument("words", nargs=-1, metavar="[EDGE SIDE]")
@click.option("--note", metavar="TEXT", help="Why you think so.")
@click.option("--number", metavar="N", type=int, help="Which of the session's failed runs.  [default: the latest]")
@click.option("--clear", is_flag=True, help="Leave the run unlabelled.")
@json_option
def label(
    session: str, words: tuple[str, ...], note: str | None, number: int | None, clear: bool, as_json: bool
) -> int:
    """Set, correct or clear the label of a session's failed run.

    EDGE is the two parts between which it broke. SIDE is model, harness, tool, memory or eval.

    \b
      hames faults label 3f2a planner-executor harness --note "The plan named no files."
      hames faults label 3f2a --clear
    """
    if clear and (words or note):
        raise UsageError("bad_usage", "--clear takes no label and no note.")
    if not clear and not words:
        raise UsageError("bad_usage", "Give an edge and a side, such as planner-executor harness, or --clear.")
    if note and len(note) > LONGEST_NOTE:
        raise UsageError(
            "bad_usage", f"A note has at most {LONGEST_NOTE} characters, and this has {len(note):,}. Shorten it."
        )
    fault = None if clear else parse_label(" ".join(words))
    with open_ledger() as ledger:
        failure = _find(ledger, session, number)
        if fault and note and note.strip():
            fault = replace(fault, note=_without_secrets(note, Path(failure.project)))
        failure = store.relabel(ledger, failure, fault)
    if as_json:
        print_json(failure)
    else:
        _show_failures([failure], 1, everywhere=False, suggestions={})
    return 0


def _suggest(ledger: Ledger, failures: list[Failure]) -> tuple[dict[Failure, "Suggestion"], "Totals | None"]:
    def notice(text: str) -> None:
        write_line(sys.stderr, text, fg="yellow")

    if not (unlabelled := [one for one in failures if not one.labelled_by]):
        return {}, None
    from hames.runner.policy import Policy

    try:
        policy = Policy(Project.around(Path()), state_folder())
    except HamesError as error:
        notice(f"No side is suggested, since the config can't be used: {one_line(error.message, 240)}")
        return {}, None
    if not policy.layers.config.judge.seat:
        return {}, None
    from hames.runner.judging.suggestions import suggest

    return suggest(policy, ledger, unlabelled, notice)


def _find(ledger: Ledger, session: str, number: int | None) -> Failure:
    """In the ledger, which outlasts the logs."""
    start = clean(session).strip().lower()
    failures = store.of_sessions(ledger, start) if start else []
    ids = sorted({one.session for one in failures})
    if len(ids) > 1:
        raise UsageError("ambiguous_session", f"'{start}' starts {', '.join(ids[:5])}. Give more of the id.")
    if not ids:
        from hames.sessions.catalogue import find_anywhere

        log = find_anywhere(state_folder(), one_line(start, 40), with_children=False)
        raise HamesError("no_failed_run", f"Session {log.stem} has no failed run to label. See: hames faults")
    for failure in reversed(failures):
        if number in (None, failure.number):
            return failure
    raise HamesError("no_failed_run", f"Session {ids[0]} has {count(len(failures), 'failed run')}, numbered from 1.")


def _without_secrets(note: str, root: Path) -> str:
    """Those of the run's own project, wherever the note is typed."""
    from hames.notebook.redaction import known_secrets, redacted
    from hames.runner.policy import Policy

    config = Policy(Project(root, root), state_folder()).layers.config
    return " ".join(redacted(note, known_secrets(root, config)).split())


def _show_failures(
    failures: list[Failure], total: int, everywhere: bool, suggestions: dict[Failure, "Suggestion"]
) -> None:
    widest = max((len(one.cause) for one in failures), default=0)
    for one in failures:
        verdict = one.fault.label if one.fault else "unlabelled"
        facts = f"{one.session} #{one.number}  {one.time.astimezone():%m-%d %H:%M}  {one.cause:{widest}}"
        where = f"  ({one_line(one.project, 200)})" if everywhere else ""
        write_line(sys.stdout, f"{facts}  {verdict}{where}")
        if guess := suggestions.get(one):
            text = f"  seat '{one_line(guess.seat, 40)}' suggests {guess.side}, with confidence {guess.confidence:.2f}"
            write_line(sys.stdout, text, dim=True)
        if one.labelled_by == "person":
            earlier = f" (code said {one.code_fault.label})" if one.code_fault else ""
            note = f": {one.fault.note}" if one.fault and one.fault.note else ""
            write_line(sys.stdout, f"  {'labelled' if one.fault else 'cleared'} by a person{earlier}{note}", dim=True)
    if failures and total > len(failures):
        write_line(sys.stdout, f"… and {total - len(failures):,} more; see --limit")


def _show_tally(totals: Tally) -> None:
    write_line(sys.stdout, f"\n{'side':10}  {'runs':>6}  the fix belongs in the", bold=True)
    for share in totals.sides:
        write_line(sys.stdout, f"{share.side:10}  {share.runs:6,}  {share.fix}", dim=not share.runs or None)
    hint = "  (hames faults label SESSION EDGE SIDE)" if totals.unlabelled else ""
    write_line(sys.stdout, f"{'unlabelled':10}  {totals.unlabelled:6,}{hint}")
