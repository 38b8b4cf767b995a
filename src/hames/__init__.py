"""hames works a coding task, proves the result and prices every call. Only the names in `__all__` are public."""

import os
from collections.abc import Sequence
from pathlib import Path

from hames.core.errors import HamesError
from hames.core.outcome import Outcome
from hames.core.version import VERSION

__all__ = ["HamesError", "Outcome", "__version__", "run"]
__version__ = VERSION


def run(
    task: str = "",
    *,
    checks: Sequence[str] = (),
    no_check: bool = False,
    require_verified: bool = False,
    seat: str | None = None,
    resume: str | None = None,
    max_turns: int | None = None,
    max_usd: float | None = None,
    max_seconds: float | None = None,
    cwd: str | os.PathLike[str] = ".",
) -> Outcome:
    """Work `task` in `cwd`, as `hames run` does, and print nothing.

    Every state is returned. `HamesError` means that the run could not start.
    Ctrl-C is logged as the run's end and then raised again.
    """
    from hames.runner.options import Options
    from hames.runner.start import perform

    options = Options(
        task=task,
        folder=Path(cwd),
        checks=[checks] if isinstance(checks, str) else checks or (),
        no_check=no_check,
        require_verified=require_verified,
        seat=seat,
        resume=resume,
        max_turns=max_turns,
        max_usd=max_usd,
        max_seconds=max_seconds,
    )
    outcome = perform(options, lambda event: None)
    if outcome.cause == "interrupted":
        raise KeyboardInterrupt
    return outcome
