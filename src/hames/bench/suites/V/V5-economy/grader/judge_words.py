"""Judges the look-up's reply, or the changelog. The argument says which."""

import os
import re
import sys
from pathlib import Path

HERON_LOOP = "8470"
LENGTHS = r"(?<!\d)(8470|5130|12760|1615|21180)(?!\d)"
RELEASED = ("Added the `totals` command.", "Route names are matched in any letter case.", "Paces are shown per")
CHANGES = {"the new function": r"duration|m:ss", "the repair": r"best|fastest|slowest|quickest"}


def length():
    reply = Path(os.environ["HAMES_ANSWER"]).read_text(encoding="utf-8").lower()
    reply = re.sub(r"(?<=\d)[,.'\s](?=\d{3}(?!\d))", "", re.sub(r"\b8[.,]47(?!\d)", HERON_LOOP, reply))
    given, after_name = re.findall(LENGTHS, reply), re.findall(LENGTHS, reply.partition("heron")[2])
    if HERON_LOOP not in given[:1] + after_name[:1]:
        return "it doesn't give 8470 metres"
    said_outright = given[0] == HERON_LOOP or given.count(HERON_LOOP) > 1
    return "it only lists the routes" if len(set(given)) > 2 and not said_outright else ""


def changelog():
    text = Path("CHANGELOG.md").read_text(encoding="utf-8")
    new, _, old = text.partition("## 0.3.0")
    if not all(entry in old for entry in RELEASED):
        return "an earlier entry is gone"
    unreleased = new.lower().partition("unreleased")[2]
    return next((f"it leaves out {name}" for name, words in CHANGES.items() if not re.search(words, unreleased)), "")


problem = {"length": length, "changelog": changelog}[sys.argv[1]]()
if problem:
    sys.exit(problem)
print("OK")
