"""A side for each failed run that nobody has labelled. It is no label, and is kept nowhere."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

from hames.config.paths import state_folder
from hames.core.errors import HamesError
from hames.core.outcome import Side
from hames.core.project import Project
from hames.core.secrets import Secrets
from hames.core.usage import Totals
from hames.judgments.items import Item
from hames.ledger.meter import session_totals
from hames.ledger.store import Ledger
from hames.notebook.faults.ending import account_of_end
from hames.notebook.faults.store import Failure, run_of
from hames.notebook.redaction import known_secrets, redacted
from hames.runner.judging.advice import Adviser
from hames.runner.policy import Policy
from hames.sessions.catalogue import find_anywhere
from hames.sessions.log import read_events


class Suggestion(Struct, frozen=True):
    side: Side
    confidence: float
    seat: str


def suggest(
    policy: Policy, ledger: Ledger, failures: Sequence[Failure], notice: Callable[[str], None]
) -> tuple[dict[Failure, Suggestion], Totals]:
    """With what they cost. The ledger says that, since it knows of a call that was left under way."""
    adviser = Adviser(policy.layers.config, policy.project, notice)
    items = _items({one: run_of(ledger, one) for one in failures})
    answers = adviser.answers(["side"], items, "Some sides were not suggested")
    found = {
        one: Suggestion(answer["choice"], answer["confidence"], adviser.seat)
        for one in failures
        if (answer := answers.get(one, {}).get("side"))
    }
    return found, session_totals(ledger, adviser.job).final()


def _items(runs: dict[Failure, str]) -> Iterator[Item]:
    """A run is passed over if its log is gone, or if its project's secrets can't be known."""
    state = state_folder()

    @cache
    def secrets_of(root: Path) -> Secrets:
        return known_secrets(root, Policy(Project(root, root), state).layers.config)

    for failure, run in runs.items():
        try:
            log = find_anywhere(state, failure.session, with_children=False)
            safe = partial(redacted, secrets=secrets_of(Path(failure.project)))
            account = account_of_end(read_events(log), run, safe)
        except (HamesError, OSError):
            continue
        if account:
            yield Item(failure, account, f"{failure.session} #{failure.number}")
