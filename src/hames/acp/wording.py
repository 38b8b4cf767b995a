"""hames's own words for an editor, which renders them as Markdown."""

import re

from hames.core.outcome import Outcome
from hames.core.text import one_line, printable
from hames.runner.wording import fault_line, spend, verdict

CODE_OR_MARKUP = re.compile(r"(`[^`\n]+`)|[\\`*_~\[\]<>]")


def plain(text: str) -> str:
    """Only `code` keeps its meaning, so a quoted name or error can't become a link, an image or HTML."""
    return CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", printable(text)).replace("\n", "  \n")


def conclusion(outcome: Outcome) -> str:
    refusals = [f"Refused: {one_line(one.what, 400)}. Allow it with {one.allow_with}" for one in outcome.refused]
    fault = [fault_line(outcome.fault)] if outcome.fault else []
    lines = [one_line(outcome.reason, 2000), *fault, *refusals, spend(outcome)]
    return f"**{verdict(outcome)}:** " + plain("\n".join(lines))
