"""How the model is spoken to. The loop is the same in every mode."""

from typing import Protocol

from hames.agent.prompt import describe_failure, prompt, terms
from hames.core.brief import Brief
from hames.core.events import CheckFinished, Reply, Shape, ToolResult, UserMessage


class Voice(Protocol):
    """What the loop needs of a mode."""

    def shape(self) -> Shape | None: ...

    def interpret(self, reply: Reply) -> Reply:
        """The reply with the calls that it asks for."""

    def is_claim(self, results: list[ToolResult]) -> bool:
        """Whether the checks should run after these results, though the model has not said that it is done."""

    def answer(self, reply: Reply) -> str: ...


class Mode(Voice, Protocol):
    claims_allowed: int  # how often the checks may fail before the run has stalled
    checks_first: bool

    def opening(self, failures: list[CheckFinished]) -> UserMessage: ...

    def after_checks(self, failures: list[CheckFinished]) -> UserMessage | None:
        """What the model is told next. With no failures, None lets the run end."""

    def objection(self, text: str) -> UserMessage:
        """How the model hears that its claim passed the checks, and was turned down all the same."""


class FreeMode:
    """The model gets the tools and decides for itself."""

    claims_allowed = 4
    checks_first = False

    def __init__(self, brief: Brief, has_our_tools: bool) -> None:
        self._brief = brief
        self._give_up = "call blocked and " if has_our_tools else ""

    def opening(self, failures: list[CheckFinished]) -> UserMessage:
        task, conditions = self._brief.task, terms(self._brief)
        return UserMessage(f"{task}\n\n{conditions}", "user", task) if conditions else UserMessage(task, "user")

    def shape(self) -> None:
        return None

    def interpret(self, reply: Reply) -> Reply:
        return reply

    def is_claim(self, results: list[ToolResult]) -> bool:
        return False

    def after_checks(self, failures: list[CheckFinished]) -> UserMessage | None:
        report = "\n\n".join(describe_failure(failure, failure.output) for failure in failures)
        return self.objection(report) if failures else None

    def objection(self, text: str) -> UserMessage:
        return UserMessage(prompt("check_failed", failures=text, give_up=self._give_up), "harness")

    def answer(self, reply: Reply) -> str:
        return reply.text.strip()
