"""One line for each record."""

import re
from typing import Literal

from msgspec import Struct

from hames.console.prose import advice
from hames.core import events
from hames.core.events import Event
from hames.core.text import count, one_line
from hames.runner.wording import check_subject, verdict, worked_by

LINE, PASSAGE = 160, 600  # characters
PASSAGE_LINES = 3
RULE = re.compile(r"[-=_*]{8,}")


class Look(Struct, frozen=True):
    label: str
    text: str
    tone: str = "harness"  # a class of the stylesheet. "minor" is bookkeeping
    child: str | None = None
    form: Literal["text", "prose", "question"] = "text"  # what a user, a model or a tool wrote stays as it is


def look_of(event: Event | None, session: str) -> Look:
    match event:
        case None:
            return Look("damaged", "This record can't be read.", "bad")
        case events.Prefix():
            return Look("system", f"{count(len(event.tools), 'tool')}. {_line(event.system)}")
        case events.RunStarted():
            return Look("run", f"{event.brief.role}, {worked_by(event.agent, event.seat)} ({event.model})", "run")
        case events.UserMessage(sender="user"):
            return Look("user", _passage(event.words or event.text), "user")
        case events.UserMessage():
            return Look("message" if event.sender == "session" else "context", _output(event.text))
        case events.Reply():
            calls = "Calls " + ", ".join(call.name for call in event.calls) if event.calls else "It said nothing."
            return Look("model", _passage(event.text), "model") if event.text.strip() else Look("model", calls, "terse")
        case events.ToolStarted(name="delegate", subject=""):
            return Look(event.name, "Its subagents follow.", "terse")
        case events.ToolStarted():
            return Look(event.name, _line(event.problem or event.subject), "bad" if event.problem else "tool")
        case events.ToolResult():
            return Look("result", _output(event.text), "failed" if event.failed else "result")
        case events.CheckFinished(result=result):
            how = "passed" if result.passed else "timed out" if result.exit_code is None else "failed"
            return Look("check", f"{how}: {_line(result.command)}", "good" if result.passed else "bad")
        case events.RunEnded(outcome=outcome):
            text = f"{verdict(outcome)}: {_passage(advice(outcome.reason, session))}"
            return Look("verdict", text, _verdict_tone(outcome.exit_code), form="prose")
        case events.ChildStarted():
            return Look("subagent", f"{event.role}: {_line(event.task)}", "tool", event.session)
        case events.ChildEnded(outcome=outcome):
            return Look("subagent", f"{verdict(outcome)}: {_line(outcome.answer or outcome.reason)}", "terse")
        case events.Reviewed(review=review):
            text = f"{'passed' if review.passed else 'failed'}. {_line(review.findings)}"
            return Look("review", text, "good" if review.passed else "bad", event.log)
        case events.FastPath():
            return Look("user", f"{_line(event.text)}\n{_line(event.answer)}", "user")
    return _aside(event)


def _aside(event: Event) -> Look:
    match event:
        case events.Asking():
            return Look("asks", f"{_line(event.what)}?", "warn", form="question")
        case events.Asked():
            return Look("allowed" if event.granted else "refused", _line(event.what), "user", form="question")
        case events.RequestFailed() | events.ServerFailed():
            return Look("failed", _line(event.message), "bad")
        case events.Moved(move=move):
            return Look(move.kind, f"From {move.from_seat} to {move.to_seat}: {_line(move.reason)}", "warn")
        case events.Compacted():
            return Look("compacted", f"From about {event.tokens_before:,} to {event.tokens_after:,} tokens")
        case events.Loaded():
            return Look("context", f"{event.kind}: {_line(event.name)}")
        case events.Artifact():
            return Look("artifact", _line(event.path), "tool")
        case events.SideCall():
            return Look("side call", _line(event.reply.text), "terse")
        case events.HookRan():
            return Look("hook", f"{event.event} {event.verdict}: {_line(event.command)}")
        case events.Notice():
            return Look("notice", _line(event.text), form="prose")
        case events.SummaryAsked():
            return Look("context", _line(event.text))
        case events.Rewound():
            return Look("rewound", f"Back to the first {count(event.keep, 'message')}, for another try")
        case events.Overflowed():
            return Look("overflow", f"Seat {event.seat} holds about {event.window:,} tokens", "warn")
        case events.TreeSaved():
            return Look("snapshot", f"{event.moment}: {event.tree[:12]}", "minor")
        case events.CheckStarted():
            return Look("check", f"starts: {_line(check_subject(event))}", "minor")
        case events.SessionStarted():
            return Look("session", f"hames {event.hames}, in {event.project}", "minor")
    return Look(str(event.__struct_config__.tag).replace("_", " "), "", "minor")


def _verdict_tone(exit_code: int) -> str:
    return f"verdict {'good' if exit_code == 0 else 'warn' if exit_code in (3, 130) else 'bad'}"


def _line(text: str) -> str:
    return one_line(text[: 4 * LINE], LINE)


def _output(text: str) -> str:
    return _line(RULE.sub("", text[:PASSAGE]))


def _passage(text: str) -> str:
    lines = [line for line in text[:PASSAGE].splitlines() if line.strip()]
    return "\n".join(lines[:PASSAGE_LINES]) + (" …" if len(text) > PASSAGE or len(lines) > PASSAGE_LINES else "")
