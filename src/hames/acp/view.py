"""What a person at the editor sees of a session, as it happens or from its log."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from acp import schema

from hames.acp.cards import Status, Steps, finished, image_block, started, text_content
from hames.acp.outbox import Update
from hames.acp.wording import conclusion, plain
from hames.core import events
from hames.core.text import clean, printable
from hames.runner.wording import verdict, worked_by


class View:
    def __init__(self, send: Callable[[Update], None], folder: Path, shows_notices: bool) -> None:
        self._send, self._folder, self._shows_notices = send, folder, shows_notices
        self._steps = Steps(send, folder)
        self._children: dict[str, tuple[str, Steps]] = {}  # by label: the child's own card, and its steps
        self._diff_card: schema.ToolCallStart | None = None  # while it is the last thing shown
        self._message: tuple[str, str] | None = None  # who is speaking, and the message's id
        self._has_spoken = False

    def show(self, event: events.Event | events.Progress) -> None:
        self._diff_card = None
        self._steps.show(event)
        match event:
            case events.TextDelta() if event.text:
                self._chunk("thought" if event.thinking else "model", clean(event.text))
            case events.Reply():
                self._message = None
            case events.RequestFailed(retry_in=float() | int()):
                self.notice(f"Retrying in {event.retry_in:.1f} s: {event.message}")
            case events.Reviewed(review=review):
                findings = [text_content(review.findings)] if review.findings else None
                status: Status = "completed" if review.passed else "failed"
                self._send(started(f"review, {worked_by(review.agent, review.seat)}", "think", status, findings))
            case events.Diff():
                patch = [text_content(event.patch, "diff")]
                card = started(event.title or "The run's changes", "other", "completed", patch)
                self._diff_card = card if event.title else None
                self._send(card)
            case events.FromChild():
                self._show_child(event.label, event.event)
            case events.RunEnded():
                self._paragraph(conclusion(event.outcome))
            case _ if line := _aside(event):
                self.notice(line)

    def replay(self, log: Iterable[events.Event | None]) -> None:
        """Notices are left out, since they spoke of the moment."""
        task = ""
        for event in filter(None, log):
            match event:
                case events.RunStarted():
                    task = event.brief.task  # without what the harness adds for the model
                    self._steps.show(event)
                case events.UserMessage(sender="user"):
                    self._hear(task or event.words or event.text, event.images)
                    task = ""
                case events.FastPath():
                    self._hear(event.text)
                    self.say(event.answer)
                case events.Reply():
                    self.show(events.TextDelta(event.text))
                    self.show(event)
                case _ if not isinstance(event, events.RequestFailed) and not _aside(event):
                    self.show(event)
        self.end_turn()

    def say(self, text: str) -> None:
        self._paragraph(plain(text))

    def notice(self, text: str) -> None:
        title, _, rest = printable(text).strip().partition("\n")
        if not self._shows_notices:
            self._paragraph("> " + plain(text).replace("\n", "\n> "))
        elif title:
            self._send(schema.SessionUpdateNotice(severity="info", title=title, description=rest or None))

    def take_diff_card(self) -> schema.ToolCallStart | None:
        card, self._diff_card = self._diff_card, None
        return card

    def end_turn(self) -> None:
        """However it ended, no card is left spinning."""
        for card, steps in self._children.values():
            steps.finish(False)
            self._send(finished(card, False))
        self._steps.finish(False)
        self._children, self._message, self._has_spoken = {}, None, False

    def _show_child(self, label: str, event: events.Event | events.Progress) -> None:
        if isinstance(event, events.RunStarted):
            task = event.brief.task.partition("\n")[0]
            card = started(f"[{label}] {task}", "think")
            self._children[label] = card.tool_call_id, Steps(self._send, self._folder, f"[{label}] ")
            self._send(card)
        elif line := _aside(event):
            self.notice(f"{label}: {line}")
        elif label not in self._children:  # the reviewer, which has no run of its own
            self._steps.show(event)
        else:
            self._children[label][1].show(event)
            if isinstance(event, events.RunEnded):
                outcome = event.outcome
                report = text_content(f"{verdict(outcome)}: {outcome.reason}\n\n{outcome.answer}".strip())
                self._send(finished(self._children.pop(label)[0], outcome.exit_code == 0, [report]))

    def _hear(self, text: str, images: Sequence[events.Image] = ()) -> None:
        message = os.urandom(8).hex()
        self._send(schema.UserMessageChunk(content=schema.TextContentBlock(text=text), message_id=message))
        for image in images:
            self._send(schema.UserMessageChunk(content=image_block(image), message_id=message))
        self._message, self._has_spoken = None, False

    def _paragraph(self, markdown: str) -> None:
        self._message = None
        self._chunk("hames", markdown)

    def _chunk(self, speaker: str, text: str) -> None:
        """An editor that ignores message ids runs the chunks together, so a new message opens with a blank line."""
        is_thought = speaker == "thought"
        if not self._message or self._message[0] != speaker:
            self._message = speaker, os.urandom(8).hex()
            if self._has_spoken and not is_thought:
                text = f"\n\n{text}"
        self._has_spoken = self._has_spoken or not is_thought
        kind = schema.AgentThoughtChunk if is_thought else schema.AgentMessageChunk
        self._send(kind(content=schema.TextContentBlock(text=text), message_id=self._message[1]))


def _aside(event: events.Event | events.Progress) -> str:
    match event:
        case events.Notice():
            return event.text
        case events.ServerFailed():
            return event.message
        case events.Compacted():
            return f"Compacted from about {event.tokens_before:,} to {event.tokens_after:,} tokens."
        case events.Artifact():
            return f"Artifact: {event.path}"
    return ""
