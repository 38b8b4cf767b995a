"""hames works a coding task, proves the result and prices every call. Only the names in `__all__` are public."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hames.core.errors import HamesError
from hames.core.version import VERSION

if TYPE_CHECKING:
    from hames.core.outcome import Outcome

__all__ = ["HamesError", "Outcome", "__version__", "judge", "run"]
__version__ = VERSION


def run(
    task: str = "",
    *,
    task_id: str | None = None,
    checks: Sequence[str] = (),
    no_check: bool = False,
    require_verified: bool = False,
    seat: str | None = None,
    role: str | None = None,
    agent: str | None = None,
    resume: str | None = None,
    max_turns: int | None = None,
    max_usd: float | None = None,
    max_seconds: float | None = None,
    scope: Sequence[str] = (),
    read_only: bool = False,
    review: bool = False,
    no_escalate: bool = False,
    allow_test_changes: bool = False,
    worktree: bool = False,
    trust_project: bool = False,
    allow: Sequence[str] = (),
    allow_hosts: Sequence[str] = (),
    allow_ports: Sequence[int] = (),
    allow_read: Sequence[str] = (),
    allow_write: Sequence[str] = (),
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"] | None = None,
    cwd: str | os.PathLike[str] = ".",
) -> "Outcome":
    """Work `task` in `cwd`, as `hames run` does, and print nothing. Nobody is asked: an ask is refused.

    Every state is returned. `HamesError` means that the run could not start.
    Ctrl-C is logged as the run's end and then raised again.
    """
    from hames.runner.options import Options
    from hames.runner.start import perform

    options = Options(
        task=task,
        task_id=task_id,
        folder=Path(cwd),
        checks=_several(checks),
        no_check=no_check,
        require_verified=require_verified,
        seat=seat,
        role=role,
        agent=agent,
        resume=resume,
        max_turns=max_turns,
        max_usd=max_usd,
        max_seconds=max_seconds,
        scope=_several(scope),
        read_only=read_only,
        review=review,
        no_escalate=no_escalate,
        allow_test_changes=allow_test_changes,
        worktree=worktree,
        trust_project=trust_project,
        allow=_several(allow),
        allow_hosts=_several(allow_hosts),
        allow_ports=allow_ports,
        allow_read=_several(allow_read),
        allow_write=_several(allow_write),
        sandbox=sandbox,
    )
    outcome = perform(options, lambda event: None)
    if outcome.cause == "interrupted":
        raise KeyboardInterrupt
    return outcome


def judge(
    questions: str | os.PathLike[str] | Mapping[str, Any],
    items: str | os.PathLike[str] | Iterable[Any],
    *,
    seat: str | None = None,
    column: str | Sequence[str] = (),
    id: str | None = None,
    cascade: str | None = None,
    unsure: float = 0.5,
    rotations: int = 1,
    max_usd: float | None = None,
    concurrency: int | None = None,
    fresh: bool = False,
) -> Iterator[dict[str, Any]]:
    """Yield what `hames judge` prints for each item, in order, and print nothing. Nothing is asked until you iterate.

    `questions` is a questions file, or what one parses to. `items` is a path, or strings, dicts and lists.
    An item that got no answer has "error". `HamesError` means that the job can't go on.
    """
    from hames.runner.judging.start import verdicts

    terms = {"max_usd": max_usd, "concurrency": concurrency, "rotations": rotations, "fresh": fresh}
    columns = [column] if isinstance(column, str) else () if column is None else column
    return verdicts(questions, items, seat=seat, columns=columns, id=id, cascade=cascade, unsure=unsure, terms=terms)


def __getattr__(name: str) -> "type[Outcome]":
    """It brings in msgspec, which the command imports faster once it has started."""
    if name != "Outcome":
        raise AttributeError(f"module 'hames' has no attribute '{name}'")
    from hames.core.outcome import Outcome

    return Outcome


def _several(texts: Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts or ()
