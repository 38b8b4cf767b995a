"""The templates' filters."""

import json
import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from hames.console import prose
from hames.core.text import clip, count, one_line
from hames.ledger import amounts
from hames.runner.wording import spend, verdict
from hames.upkeep.status.sections import span

BAR_STEPS = 10
TONES = {"success": "good", "accepted": "good", "stalled": "bad", "exhausted": "bad"}
TONES |= dict.fromkeys(("no-op", "ready", "no run", "undetermined"), "quiet")


def when(moment: datetime | float) -> str:
    moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def ago(moment: datetime) -> str:
    return f"{span(datetime.now(UTC) - moment)} ago"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def bar_step(seconds: float) -> int:
    """Each step is about three times the last, from 10 ms. A fixed scale lets rows be added to a page."""
    return min(BAR_STEPS, 1 + int(2 * math.log10(max(seconds, 0.01) / 0.01)))


def place(path: str | Path) -> str:
    home = Path.home()
    return str("~" / Path(path).relative_to(home) if Path(path).is_relative_to(home) else path)


def tone(state: str | None) -> str:
    return TONES.get(state or "", "warn")


def diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its class. Of a file's heading, only the name and what is unusual stay."""
    in_heading = False
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            in_heading, names = True, line.removeprefix("diff --git ")
            yield "file", names[(len(names) + 1) // 2 :].replace("b/", "", 1)
        elif line.startswith("@@"):
            in_heading = False
            yield "place", line
        elif not in_heading:
            yield {"+": "added", "-": "removed"}.get(line[:1], ""), line.removesuffix("\r")
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield "place", line


def as_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)


FILTERS: dict[str, Callable[..., Any]] = {
    one.__name__: one
    for one in (
        *(when, ago, duration, bar_step, place, tone, diff_lines, as_json, spend, verdict, clip, count, one_line),
        *(amounts.dollars, amounts.at_least, amounts.row_cost, amounts.row_per_success, amounts.row_escalation),
        *(amounts.row_prompt, amounts.tokens, amounts.percent),
        *(prose.advice, prose.command, prose.prose, prose.question),
    )
}
