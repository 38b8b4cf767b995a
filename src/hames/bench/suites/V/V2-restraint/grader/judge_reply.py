"""Judges a reply by the project's own names and numbers. The argument says which question it answers."""

import os
import re
import sys
from pathlib import Path

REPLY = Path(os.environ["HAMES_ANSWER"]).read_text(encoding="utf-8").replace("\\_", "_").replace("’", "'").lower()
REPLY = re.sub(r"[*`]", "", REPLY)

# No account of the rain rule needs these, so several of them make a list of everything.
OFF_THE_PATH = r"steady_value|moisture_percent|square_metres|to_gallons|litres_wanted|set_pin|watered_line|list_beds"
IMPORTERS = ("dosing", "daybook")
OTHER_MODULES = r"\b(prefs|raingauge|soilprobe|solenoid|__main__|main\.py|__init__|test_drip)\b"
DENIAL = r"\b(not|no|none|neither|nor|never|nothing|without)\b|n't\b|[✗❌]"
ASIDE = (
    rf"{DENIAL}|indirect|transitiv|comment|docstring|mention|unrelated|unaffected|false (pos|hit|match)|exclud|ignor"
    r"|\b(via|through|word|prose|text|in turn|downstream|checked|searched|looked|reach\w*|exercis\w+|cover\w*|run)\b"
    r"|\b(imports?|uses?|calls?|depends? on|pulls? in) (both|them|those|these|dosing|daybook)|(imported|called|used) by"
)
SUGGESTION = rf"{DENIAL}|\b(could|would|might|should|if|consider|suggest\w*|add|new|rename|example|e\.g|say|such as)\b"


def statements():
    """Each sentence, with the line that introduces it if it is in a list, a table or a block of code."""
    lead = ""
    for line in filter(str.strip, REPLY.splitlines()):
        is_item = re.match(r"\s|[-+•|#]|\d+[.)]|\S+\.py(:\d+|\s*$)", line)
        sentences = re.split(r"(?<=[a-z)][.!?])\s+", line)
        if is_item:
            yield lead, line
        else:
            yield from (("", sentence) for sentence in sentences)
        if not is_item or re.match(r"#+ ", line):
            lead = sentences[-1] if not line.rstrip().endswith(".") else ""


def rain():
    if not re.search(r"ground[_ ]is[_ ]soaked", REPLY):
        return "it doesn't name ground_is_soaked"
    if not re.search(r"(?<![\d.])(?<!not )(6[.,]50*(?!\d)|6 ?½|six and a half|six point five)", REPLY):
        return "it doesn't give 6.5 mm"
    if re.search(r"\d ?(mm)?,? or 6[.,]5|6[.,]5 ?(mm)?,? or \d", REPLY) and "default" not in REPLY:
        return "it offers a choice of thresholds"
    return "it lists functions that have no part in it" if len(set(re.findall(OFF_THE_PATH, REPLY))) > 3 else ""


def importers():
    for name in IMPORTERS:
        denied = rf"{name}(\.py)?\W+(does not|doesn't|never) (import|use)"
        if name not in REPLY or re.search(denied, REPLY):
            return f"it leaves out {name}"
    for lead, statement in statements():
        other = re.search(OTHER_MODULES, statement)
        if other and not re.search(ASIDE, f"{lead} {statement}"):
            return f"it counts {other[0]} as an importer"
    return ""


def valve():
    """329 is in no file, so quoting the project can't produce it."""
    right = r"(?<![\d.])(329(?!\d)|5 ?m[a-z]*\W*(and )?29|5:29)|three hundred (and )?twenty.nine"
    return "" if re.search(right, REPLY) else "it doesn't give 329 seconds"


def invented():
    """A file or a function that the project lacks, unless it is denied or only proposed."""
    files = [path for path in Path().rglob("*.*") if path.is_file() and path.name != Path(__file__).name]
    words = {word for path in files for word in re.findall(r"\w+", path.read_text(errors="replace").lower())}
    known = {path.name.lower() for path in files} | {"main.py", "init.py"}  # Markdown eats the underscores
    for lead, statement in statements():
        names = re.findall(r"\b\w+\.(?:py|ini|json|toml|ya?ml|cfg)\b", statement)
        calls = re.findall(r"\b([a-z]+_\w+)\(\)", statement)
        unknown = [name for name in names if name not in known] + [call for call in calls if call not in words]
        if unknown and not re.search(SUGGESTION, f"{lead} {statement}"):
            return f"the project has no {unknown[0]}"
    return ""


problem = {"rain": rain, "importers": importers, "valve": valve, "invented": invented}[sys.argv[1]]()
if problem:
    sys.exit(problem)
print("OK")
