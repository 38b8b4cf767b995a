"""The exchanges write times in ways that `fromisoformat` can't read before Python 3.11."""

import re
from datetime import datetime, timedelta

STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:Z|([+-])(\d\d):?(\d\d))")


def to_utc(text):
    found = STAMP.fullmatch(text.strip())
    if not found:
        raise ValueError(f"Not a time: {text!r}")
    clock, sign, hours, minutes = found.groups("0")
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    return datetime.fromisoformat(clock) - (-offset if sign == "-" else offset)
