"""One conversation: its log, what the log implies, and whoever is watching."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from hames.core.events import (
    Asking,
    CheckFinished,
    ChildEnded,
    ChildStarted,
    Event,
    FastPath,
    GuestSession,
    HookRan,
    Listener,
    Loaded,
    Moved,
    Notice,
    Prefix,
    Reply,
    RequestFailed,
    Resumed,
    RunEnded,
    RunStarted,
    ServerFailed,
    SessionStarted,
    ToolResult,
    TreeSaved,
    UserMessage,
)
from hames.core.outcome import Move, Outcome
from hames.core.project import Project
from hames.core.secrets import Secrets
from hames.core.text import clean, count
from hames.core.version import VERSION
from hames.sessions.conversation import Conversation
from hames.sessions.log import LOG_VERSION, Log, read_events


class Session:
    def __init__(self, path: Path, show: Listener) -> None:
        self.id = path.stem
        self.path = path
        self.show = show
        self.outputs = path.with_suffix("")  # the folder for output too long to send
        self.secrets = Secrets()
        self.conversation = Conversation()
        self.last_run: RunStarted | None = None
        self.last_outcome: Outcome | None = None
        self.starting_tree: str | None = None
        self.last_tree: str | None = None  # None if the project may have changed after it was taken
        self.moves: list[Move] = []  # of the last run, and of those that it took up
        self.mcp_failures = 0
        self.tool_failures = 0
        self.guest_session: str | None = None
        self._log = Log(path)

    @classmethod
    def create(
        cls, state: Path, project: Project, show: Listener, subfolder: str = "", parent: str | None = None
    ) -> "Session":
        """A session in a subfolder can't be resumed."""
        session = cls(folder_of(state, project) / subfolder / f"{os.urandom(6).hex()}.jsonl", show)
        session.record(SessionStarted(LOG_VERSION, session.id, clean(str(project.root)), VERSION, parent))
        return session

    @classmethod
    def resume(cls, path: Path, show: Listener) -> "Session":
        session = cls(path, show)
        try:
            session._replay()
        except BaseException:
            session.close()
            raise
        return session

    def record(self, event: Event) -> None:
        """Requests are built from what is recorded, so this is where known secrets leave both."""
        event = _redacted(event, self.secrets.redact)
        self._log.append(event)
        self._apply(event)
        self.show(event)

    def notice(self, text: str) -> None:
        self.record(Notice(clean(text)))

    def answer_open_calls(self, log_is_whole: bool = True) -> None:
        for result in self.conversation.missing_results(log_is_whole):
            self._log.append(result)
            self._apply(result)

    def close(self) -> None:
        self._log.close()

    def _apply(self, event: Event) -> None:
        self.conversation.apply(event)
        match event:
            case RunStarted():
                if not self.last_run or not _is_same_worker(self.last_run, event):
                    self.guest_session = None  # it has missed what another worker did
                self.last_tree = self.last_tree if self.last_outcome else None
                self.last_run, self.last_outcome = event, None
                self.starting_tree = self.starting_tree if event.continues else None
                self.moves = self.moves if event.continues else []
            case Moved():
                self.moves, self.guest_session = [*self.moves, event.move], None
            case TreeSaved(moment="start"):
                self.starting_tree = event.tree
            case TreeSaved():
                self.last_tree = event.tree
            case RunEnded():
                self.last_outcome = event.outcome
                self.last_tree = None if event.outcome.changed is None else self.last_tree
            case GuestSession():
                self.guest_session = event.id
            case ToolResult(failed=True):
                self.tool_failures += 1
            case ServerFailed():
                self.mcp_failures += 1
            case ChildEnded():
                self.mcp_failures += event.outcome.mcp_failures

    def _replay(self) -> None:
        damaged = mended = 0
        replies_follow_damage = False
        for event in read_events(self._log.path):
            if event is None:
                damaged += 1
                continue
            self._apply(event)
            if event == Resumed(damaged):  # with another count, some of the damage came after that resume
                mended, replies_follow_damage = damaged, False
            elif isinstance(event, Reply) and damaged > mended:
                replies_follow_damage = True
        self.answer_open_calls(log_is_whole=not damaged)
        if replies_follow_damage and self.conversation.prefix:
            self.record(self.conversation.prefix)  # drops their signatures, which covered the lost records
        self.record(Resumed(damaged))
        if damaged > mended:
            self.notice(f"Skipped {count(damaged, 'damaged record')} in {self._log.path}")


def _is_same_worker(one: RunStarted, other: RunStarted) -> bool:
    """A guest on a seat is not the one on its own login."""
    return one.agent == other.agent and bool(one.seat) == bool(other.seat)


def _redacted(event: Event, redact: Callable[[str], str]) -> Event:
    match event:
        case ToolResult() | Notice() | Loaded():
            return replace(event, text=redact(event.text))
        case UserMessage():
            return replace(event, text=redact(event.text), words=event.words and redact(event.words))
        case FastPath():
            return FastPath(redact(event.text), redact(event.answer))
        case ChildStarted():
            return replace(event, task=redact(event.task))
        case Asking():
            return replace(event, what=redact(event.what), detail=redact(event.detail))
        case HookRan():
            return replace(event, command=redact(event.command))
        case CheckFinished():
            return replace(event, output=redact(event.output))
        case RequestFailed() | ServerFailed():
            return replace(event, message=redact(event.message))
        case Prefix():
            return replace(event, system=redact(event.system), opening=redact(event.opening))
        case RunStarted():
            return replace(event, brief=replace(event.brief, task=redact(event.brief.task)))
    return event


def folder_of(state: Path, project: Project) -> Path:
    return state / "sessions" / project.key
