"""The end of a failed run, in a few lines."""

from collections import deque
from collections.abc import Callable, Iterable

from hames.core import events
from hames.core.events import Event
from hames.core.text import clip

LAST_LINES = 8
LINE_CHARACTERS = 240


def account_of_end(log: Iterable[Event | None], run: str, redact: Callable[[str], str]) -> str | None:
    """None if the log lacks the run's start or its outcome. Redaction comes before clipping."""

    def told(label: str, text: str) -> str:
        return f"{label}: {' '.join(clip(redact(text), LINE_CHARACTERS).split())}"

    task, last = None, deque[tuple[str, str]](maxlen=LAST_LINES)
    for event in log:
        match event:
            case events.RunStarted():
                task = event.brief.task if event.id == run else None
                last.clear()
            case events.Reply():
                if event.text.strip():
                    last.append(("The agent said", event.text))
                for call in event.calls:
                    given = "with malformed arguments" if call.arguments is None else _words(call.arguments)
                    last.append(("The agent called", f"{call.name} {given}"))
            case events.ToolResult():
                last.append(("That failed" if event.failed else "That gave", event.text))
            case events.CheckFinished():
                how = "passed" if event.result.passed else "failed"
                last.append((f"A check {how}", f"`{event.result.command}` {event.output}"))
            case events.RequestFailed():
                last.append(("The call to the model failed", event.message))
            case events.RunEnded(outcome=outcome) if task is not None:
                ending = (f"The run ended {outcome.state} ({outcome.cause})", outcome.reason)
                return "\n".join(told(*line) for line in [("Task", task), *last, ending])
    return None


def _words(value: object) -> str:
    """Text stays as it is, since JSON's escapes would hide a secret from redaction."""
    words, unread = [], [value]
    while unread:  # with no recursion, since it is the model that decides how deep they go
        one = unread.pop()
        if isinstance(one, dict | list):
            unread.extend(reversed(one.values() if isinstance(one, dict) else one))
        else:
            words.append(str(one))
    return " ".join(words)
