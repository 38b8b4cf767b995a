"""The tuner's changes, in words."""

import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hames.upkeep.tuner.audit import Entry, Value
    from hames.upkeep.tuner.standing import Regression

DONE = {"tune": "Changed", "revert": "Reverted", "drop": "Dropped"}


def described(entry: "Entry") -> str:
    return f"{entry.key} from {spelled(entry.old)} to {spelled(entry.new)}: {entry.reason}"


def describe_regression(fall: "Regression") -> str:
    change = fall.change
    before, after = (f"{rate.verified:,} of {rate.runs:,}" for rate in (fall.before, fall.after))
    step = f"{change.key} went from {spelled(change.old)} to {spelled(change.new)}"
    fix = f"To take it back: hames tune --revert {shlex.quote(change.key)}"
    return f"Verified successes fell from {before} runs to {after} after {step}. {fix}"


def spelled(value: "Value") -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:,}"
    return "unset" if value is None else value
