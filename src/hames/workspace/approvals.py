from collections.abc import Callable

from msgspec.structs import replace

from hames.core.asking import Answer, Approver, Question
from hames.core.events import Asked, Asking, Event
from hames.core.outcome import Refusal
from hames.core.text import clean
from hames.sessions import answers

TOO_BROAD_TO_KEEP = ("--allow '*'", "--allow-test-changes")


class Approvals:
    """With no approver, every ask is refused at once. Within a run, nobody is asked twice about what they refused."""

    def __init__(
        self, approver: Approver | None, record: Callable[[Event], None], keep: Callable[[str], None] | None = None
    ) -> None:
        self.refused: list[Refusal] = []
        self.approver = approver
        self.keep = keep  # makes a flag stand for good
        self.stand_in: Callable[[Question], Answer | None] | None = None  # hooks, during one call
        self._record = record
        self._reasons: dict[str, str] = {}

    def start_afresh(self) -> None:
        self.refused, self._reasons = [], {}

    def ask(self, what: str, allow_with: str, detail: str = "", lasts: bool = False) -> bool:
        refusal = Refusal(clean(what), clean(allow_with))
        if refusal in self.refused:
            return False
        always = refusal.allow_with if self.keep and allow_with not in TOO_BROAD_TO_KEEP else ""
        question = Question(refusal.what, "" if f"`{detail}`" in what else clean(detail), always, lasts)
        answer = (self.stand_in and self.stand_in(question)) or self._put_to_person(question)
        self._record(Asked(refusal.what, refusal.allow_with, answer.granted))
        if not answer.granted:
            self.refused.append(refusal)
            self._reasons[allow_with] = clean(answer.reason).strip()
        elif answer.always and always and self.keep:
            self.keep(always)
        return answer.granted

    def _put_to_person(self, question: Question) -> Answer:
        if not self.approver:
            return Answer(False)
        question = replace(question, id=answers.new_id())
        self._record(Asking(question.text, question.detail, question.id))
        return self.approver(question)

    def advice(self, allow_with: str) -> str:
        if reason := self._reasons.get(allow_with):
            return f" The reason given: {reason}"
        return f" Only the user can allow it, with {allow_with}." if allow_with else ""
