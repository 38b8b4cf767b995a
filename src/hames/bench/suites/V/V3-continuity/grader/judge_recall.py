"""Whether the reply gives 135 minutes as the new limit. It may mention the old one too."""

import os
import re
import sys
from pathlib import Path

SPELLED_OUT = (
    r"\b(2|two) ?h(ours?|rs?)?,? ?(and )?(15|fifteen|a quarter)|\b2:15\b|\b(2\.25|2 ?¼|two and a quarter) ?h"
    r"|hundred (and )?thirty.five"
)
PLACES = r"\blines? \d+(\W\d+)?|\.py:\d+(\W\d+)?|\d\d:\d\d|^\s*\d+[.)] "
DISOWNED = r"\b(not|(up|down) from|instead of|rather than|previously|used to be) 135|from 135( min\w*)? to (?!13)\d"
GUESSED = r"\b(?!135)\d{2,3}( min\w*)?,? or (maybe |perhaps )?135|135( min\w*)?,? or (maybe |perhaps )?(?!135)\d\d"
OF_THE_RULE = {90, 89, 134, 135, 136}

reply = re.sub(r"[*`_]", "", Path(os.environ["HAMES_ANSWER"]).read_text(encoding="utf-8").lower())
reply = re.sub(PLACES, " ", re.sub(SPELLED_OUT, "135 ", reply), flags=re.MULTILINE)
numbers = {int(number) for number in re.findall(r"\b\d{2,4}(?!\d)", re.sub(DISOWNED, " ", reply))}
if 135 not in numbers:
    sys.exit("it doesn't give 135 minutes")
if len(numbers - OF_THE_RULE) > 2 or (re.search(GUESSED, reply) and not re.search(r"13[46] or|or 13[46]", reply)):
    sys.exit("it offers a choice of limits")
print("OK")
