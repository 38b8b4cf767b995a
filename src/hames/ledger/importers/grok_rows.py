"""The parts of Grok Build's updates.jsonl and summary.json that are counted."""

import re
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field

from hames.ledger.importers.entries import Moment
from hames.ledger.importers.grok_totals import Total
from hames.ledger.importers.log import side_file

EVENT_ID = re.compile(r"([0-9a-f-]{36})-\d+")


class Info(Struct):
    cwd: str | None = None


class Summary(Struct):
    info: Info = field(default_factory=Info)
    created_at: Moment | None = None
    current_model_id: str | None = None
    session_kind: str | None = None
    parent_session_id: str | None = None
    forked_at: Moment | None = None

    @property
    def role(self) -> str | None:
        return "subagent" if (self.session_kind or "").startswith("subagent") else None

    def author(self, event_id: str, time: float) -> str | None:
        """The session that first wrote an event, where that can be told."""
        if named := EVENT_ID.fullmatch(event_id):
            return named[1]
        return self.parent_session_id if self.forked_at and time < self.forked_at.timestamp() else None


def summary_beside(updates: Path) -> Summary:
    """It holds no usage, so nothing is lost with it but names."""
    return side_file(updates.with_name("summary.json"), Summary) or Summary()


class Marks(Struct, rename="camel", gc=False):
    event_id: str = ""
    agent_timestamp_ms: float | None = None
    model_id: str | None = None
    prompt_index: int | None = None
    host_turn: bool = False
    hide_from_scrollback: bool = False


class Params(Struct, gc=False):
    update: Raw
    marks: Marks | None = field(default=None, name="_meta")


class Row(Struct, gc=False):
    timestamp: float  # a fork writes its own
    params: Params


class Kind(Struct, rename="camel", gc=False):
    session_update: str


class Output(Struct, gc=False):
    type: str = ""
    exit_code: int | None = None


class Update(Struct, rename={"marks": "_meta", "call": "toolCallId", "output": "rawOutput"}, gc=False):
    marks: Marks | None = None
    prompt_id: str | None = None
    usage: Total | None = None
    elapsed_ms: float = 0
    child_session_id: str = ""
    call: str = ""
    title: str | None = None
    status: str | None = None
    output: Output | list[Any] | str | None = None
