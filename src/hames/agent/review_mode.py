"""How a reviewer is spoken to, and how its verdict is read."""

import re
from collections.abc import Sequence

from hames.agent.prompt import prompt
from hames.core.events import Prefix, Reply, Shape, ToolResult
from hames.core.project import Project
from hames.core.seat import Seat
from hames.tools.base import Tool

VERDICT = re.compile(r"^[\s*_#`]*VERDICT[*_]*:[\s*_`]*(PASS|FAIL)[\s*_`.]*$", re.M)
GRAMMAR = r'root ::= ([^\nV] [^\n]{0,400} "\n"){1,4} "VERDICT: " ("PASS" | "FAIL")'


class ReviewMode:
    """A guided seat gets no tools: it judges the diff as it stands."""

    def __init__(self, project: Project, seat: Seat, tools: Sequence[Tool]) -> None:
        self.tools = () if seat.guided else tools
        self._project = project
        self._by_grammar = seat.guided and seat.provider == "local"

    def prefix(self, instructions: str) -> Prefix:
        return Prefix(prompt("review_system", folder=self._project.start) + instructions, [t.spec for t in self.tools])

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
