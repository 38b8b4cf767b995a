"""Ways in which a valid input goes wrong. Set PYTEST_FUZZ to a number of examples for a longer, unseeded search."""

import copy
import json
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

LONG_SEARCH = int(os.environ.get("PYTEST_FUZZ", 0))
DEEP = "<deep>"  # stands for more nesting than Python can build
ODD_VALUES = [None, True, -1, 0, 0.5, 2**63, 10**30, 1e308, "", "x", "\0", "\ud800", "1e9999", [], [None], {}, DEEP]
ODD_VALUES += [[[]], [{}], {"type": None}, float("nan"), float("inf")]
ODD_BYTES = [b"", b"\0", b"\xff", b"\n", b"\r", b'"', b"\\", b"{", b"}", b"[" * 5000, b"\xef\xbb\xbf", b"\n---\n"]


def fuzz(examples):
    return settings(
        max_examples=LONG_SEARCH or examples,
        derandomize=not LONG_SEARCH,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def damaged_bytes(data, original):
    """`data` is Hypothesis's."""
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(original)))
        end = start + data.draw(st.sampled_from([0, 1, 20, len(original)]))
        original = original[:start] + data.draw(st.sampled_from(ODD_BYTES)) + original[end:]
    return original


def damaged_records(data, records):
    """Each as JSON. A few values, at any depth, are changed, removed or doubled."""
    records = copy.deepcopy(records)
    for _ in range(data.draw(st.integers(1, 3))):
        holder, key = data.draw(st.sampled_from(list(_places(records)) or [([None], 0)]))
        how = data.draw(st.sampled_from(["change", "change", "change", "remove", "double"]))
        if how == "remove":
            del holder[key]
        elif how == "double" and isinstance(holder, list):
            holder.insert(data.draw(st.integers(0, len(holder))), copy.deepcopy(holder[key]))
        else:
            holder[key] = copy.deepcopy(data.draw(st.sampled_from(ODD_VALUES)))
    return [json.dumps(record).replace(f'"{DEEP}"', "[" * 5000 + "]" * 5000).encode() for record in records]


def damaged_lines(data, lines):
    if data.draw(st.integers(0, 3)) == 0:
        return damaged_bytes(data, b"".join(line + b"\n" for line in lines))
    return b"".join(line + b"\n" for line in damaged_records(data, [json.loads(line) for line in lines]))


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
