"""Copies a study's results, less the guests' words: python publish.py FROM TO

Small models repeat their prompt, and a guest's prompt is its makers' to publish. Grades, tokens and changed files stay.
"""

import json
import shutil
import sys
from pathlib import Path


def without_words(record):
    for turn in record["turns"] if record["cell"]["harness"] != "hames" else ():
        turn |= {"answer": "", "reason": ""}
        for step in turn["steps"]:
            step["text"] = ""
            for call in step["calls"]:
                call |= {"arguments": None, "result": None}
    return record


source, target = map(Path, sys.argv[1:])
for path in source.glob("*/*.jsonl"):
    lines = [json.dumps(without_words(json.loads(line))) + "\n" for line in path.read_text().splitlines()]
    (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
    copy.write_text("".join(lines))
shutil.copy(source / "study.json", target)
