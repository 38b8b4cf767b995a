"""Wording that buys nothing. Effort is set by the seat, and asking for it in words only adds tokens."""

import re

CLUES = ("think", "reason", "breath", "approaches", "solutions", "implementations", "strategies")
SEVERAL = r"(several|multiple|various|different|alternative|competing|a few|two|three|four|five|\d+)"
APPROACHES = (
    rf"\b(develop|generate|build|implement|try|write|explore|come up with|devise|create)\b(,? (and|then|and then) \w+)?"
    rf" (out |at least )?{SEVERAL}( \w+){{0,2}} (approaches|solutions|implementations|strategies)\b"
)
COMPARISON = r"\b(compar\w+|pick|choose|select|best|evaluate|weigh)\b"
EFFORT = (
    r"\b(think|reason) (very |really |extremely |more )?(deeply|hard|harder|step[ -]by[ -]step|longer)\b"
    r"|\b(ultra|mega)think\b|\btake a deep breath\b"
)
NOT_MEANT = r"""(?i)["“`][^"”`\n]*["”`]|\b(don't|do not|never|no need to)\b[^.\n]*"""


def padding_in(text: str, may_compare: bool = False) -> str | None:
    """Why the text should be reworded. What is quoted or negated doesn't count."""
    lowered = text.lower()
    if not any(clue in lowered for clue in CLUES):  # spares nearly every run the compiling of the patterns
        return None
    text = " ".join(re.sub(NOT_MEANT, "", text).split())
    if found := re.search(EFFORT, text, re.I):
        return f'"{found[0]}" adds tokens and no effort, which comes from the seat. Leave it out'
    if not may_compare and (found := re.search(APPROACHES, text, re.I)) and re.search(COMPARISON, text, re.I):
        return f'"{found[0]}" pays for work that is thrown away, and effort comes from the seat. Ask for one result'
    return None
