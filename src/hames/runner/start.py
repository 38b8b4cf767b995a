"""From options to an outcome. Every front end comes through `perform`."""

import os
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from hames.config import paths
from hames.config.schema import Config, RoleConfig
from hames.config.seats import default_seat, resolve_seat
from hames.core.brief import Brief
from hames.core.errors import HamesError, UsageError
from hames.core.events import Approver, Listener, Notice, RunStarted
from hames.core.outcome import Ending, Outcome
from hames.core.seat import Seat
from hames.core.text import clean
from hames.ledger.meter import require_price
from hames.runner.opening import Opening
from hames.runner.options import Options, make_brief, validate
from hames.runner.policy import Policy
from hames.runner.run import Run
from hames.workspace.location import find_project


def perform(options: Options, show: Listener, approver: Approver | None = None) -> Outcome:
    """Whatever can be refused is refused before a new session exists or anything is spent."""
    try:
        with ExitStack() as stack:
            outcome = _work(options, show, approver, stack)
    except OSError as error:
        place = f" {error.filename}" if error.filename else ""
        raise HamesError("system_error", f"Can't use{place}: {error.strerror or error}.") from error
    return outcome if Path(outcome.worktree or ".").exists() else replace(outcome, worktree=None)


def _work(options: Options, show: Listener, approver: Approver | None, stack: ExitStack) -> Outcome:
    validate(options)
    state = paths.state_folder()
    policy = Policy(find_project(options.folder, state), state, options.trust_project)
    opening = Opening(options, policy, state, show, stack)
    resumed = opening.resumed
    earlier = resumed.last_run if resumed else None
    finished = bool(resumed and resumed.last_outcome and resumed.last_outcome.exit_code == 0)
    has_task = bool(options.task.strip())
    if not has_task and not earlier:
        raise UsageError("bad_usage", "That session has no task to go on with. Give one.")
    inherited = earlier.brief if earlier and not (finished and has_task) else None
    brief, obstacle = _brief(options, policy, inherited, show, approver)

    config = policy.layers.config
    seat = _seat(config, options.seat or (earlier.seat if earlier else None), show)
    named = config.roles.get("review", RoleConfig()).seat if brief.review or config.review.critical else None
    reviewer = resolve_seat(config, named) if named else seat
    for one in (seat, reviewer) if brief.limits.has_budget else ():
        require_price(one, state)
    shop = opening.workshop(brief, None if obstacle else seat, approver)

    # A kill or a damaged log can leave a task that the model has never seen.
    must_tell = has_task or bool(options.scope) or not shop.session.conversation.mentions(brief.task)
    # Taking up a run with nothing new to say is the same run, so a restart doesn't refill its budget.
    run_id = earlier.id if earlier and not finished and not has_task else os.urandom(6).hex()
    started = RunStarted(run_id, brief, seat.name, seat.model, continues=bool(earlier) and not finished)
    report_new_drift = policy.report_drift(shop.session.notice, show)
    return Run(shop, started, seat, reviewer, has_task=must_tell).complete(obstacle, report_new_drift)


def _brief(
    options: Options, policy: Policy, inherited: Brief | None, show: Listener, approver: Approver | None
) -> tuple[Brief, Ending | None]:
    """With the ending that keeps it from being worked, if the project's checks apply and are not trusted."""

    def make() -> Brief:
        return make_brief(options, policy.layers.config, policy.project, policy.layers.checks_folder, inherited)

    brief = make()
    needs_trust = policy.holds_checks and not brief.no_check and not any(check.goal for check in brief.checks)
    if needs_trust and approver and policy.ask_for_trust(approver, show):
        return make(), None
    policy.report_held_keys(lambda text: show(Notice(text)))
    fix = "Review them with `hames trust`, or pass --trust-project, --check or --no-check."
    return brief, Ending("untrusted_checks", f"This project's checks are not trusted. {fix}") if needs_trust else None


def _seat(config: Config, named: str | None, show: Listener) -> Seat:
    name, why = (named, None) if named else default_seat(config)
    seat = resolve_seat(config, clean(name))
    if why:
        model = f"the embedded model {seat.model}" if seat.provider == "local" else f"seat '{name}' ({seat.model})"
        show(Notice(f"Using {model}: {why}."))
    return seat
