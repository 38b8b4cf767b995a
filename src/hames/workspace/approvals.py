from collections.abc import Callable

from hames.core.events import Approver, Asked, Event
from hames.core.outcome import Refusal
from hames.core.text import clean


class Approvals:
    """With no approver, every ask is refused at once. Nobody is asked twice about what they refused."""

    def __init__(self, approver: Approver | None, record: Callable[[Event], None]) -> None:
        self.refused: list[Refusal] = []
        self._approver = approver
        self._record = record

    def ask(self, what: str, allow_with: str, detail: str = "") -> bool:
        """`detail` is shown to the approver too, such as the whole of a shell line."""
        refusal = Refusal(clean(what), clean(allow_with))
        if refusal in self.refused:
            return False
        more = f"\n{clean(detail)}" if detail and f"`{detail}`" not in what else ""
        granted = bool(self._approver and self._approver(refusal.what + more))
        self._record(Asked(refusal.what, refusal.allow_with, granted))
        if not granted:
            self.refused.append(refusal)
        return granted
