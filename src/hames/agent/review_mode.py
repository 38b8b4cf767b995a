"""How a reviewer is spoken to, and how its verdict is read."""

import re

from hames.core.events import Reply, Shape, ToolResult
from hames.core.seat import Seat

VERDICT = re.compile(r"^[\s*_#`]*VERDICT[*_]*:[\s*_`]*(PASS|FAIL)[\s*_`.]*$", re.M)
GRAMMAR = r'root ::= ([^\nV] [^\n]{0,400} "\n"){1,4} "VERDICT: " ("PASS" | "FAIL")'


class ReviewMode:
    def __init__(self, seat: Seat) -> None:
        self._by_grammar = seat.guided and seat.is_llama_cpp

    def shape(self) -> Shape | None:
        return Shape(GRAMMAR, temperature=0) if self._by_grammar else None

    def interpret(self, reply: Reply) -> Reply:
        return reply

    def is_claim(self, results: list[ToolResult]) -> bool:
        return False

    def answer(self, reply: Reply) -> str:
        return reply.text.strip()


def read_verdict(text: str) -> tuple[bool | None, str]:
    """Whether it passed, and the findings. A pass has to be the last line, with no other verdict against it."""
    verdicts, findings = VERDICT.findall(text), VERDICT.sub("", text).strip()
    if "FAIL" in verdicts:
        return False, findings
    return True if VERDICT.match(text.strip().rpartition("\n")[2]) else None, findings
