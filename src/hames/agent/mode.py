"""How the model is spoken to. The loop is the same in every mode."""

from typing import Protocol

from hames.agent.prompt import describe_failure, prompt
from hames.core.brief import Brief
from hames.core.events import CheckFinished, Reply, Shape, ToolResult, UserMessage
from hames.core.globs import as_typed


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

    def __init__(self, brief: Brief) -> None:
        self._brief = brief

    def opening(self, failures: list[CheckFinished]) -> UserMessage:
        brief = self._brief
        goals = ", ".join(f"`{check.command}`" for check in brief.checks if check.goal)
        parts = [prompt("checks", task=brief.task, commands=goals) if goals else brief.task]
        parts += [prompt("scope", patterns=", ".join(as_typed(brief.scope)))] * bool(brief.scope)
        parts += [prompt("read_only")] * brief.read_only
        return UserMessage("\n\n".join(parts), "user")

    def shape(self) -> None:
        return None

    def interpret(self, reply: Reply) -> Reply:
        return reply

    def is_claim(self, results: list[ToolResult]) -> bool:
        return False

    def after_checks(self, failures: list[CheckFinished]) -> UserMessage | None:
        report = "\n\n".join(describe_failure(failure, failure.output) for failure in failures)
        return UserMessage(prompt("check_failed", failures=report), "harness") if failures else None

    def objection(self, text: str) -> UserMessage:
        return UserMessage(prompt("check_failed", failures=text), "harness")

    def answer(self, reply: Reply) -> str:
        return reply.text.strip()
