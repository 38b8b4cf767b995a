"""Codex. A request is logged as a record, as a step in a running total, or both, and a fork may replay its parent."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.core.usage import Usage
from hames.ledger.importers.codex_rows import Compacted, Context, Event, Info, Item, Meta, Record, Row
from hames.ledger.importers.entries import Call, Entry, Signal, SignalKind
from hames.ledger.importers.log import UNREADABLE, Log
from hames.ledger.importers.places import files_under, folder

SIGNALS = ("turn", "compaction", "tool_failure", "mcp_failure")

Totals = dict[str, str]  # each running total that a thread has had, and the end of its turn's id

_decode_event = msgspec.json.Decoder(Event).decode


class Thread(Struct):
    id: str = ""
    root: str = ""  # the thread whose history this one begins with
    parent: str | None = None  # until this one's own first request
    author: str = ""  # in keys. A fork of a thread that is gone can't tell its own requests from that one's
    role: str | None = None
    folder: str | None = None
    provider: str | None = None
    model: str | None = None
    tier: str | None = None
    subscription: bool = False
    turn: str = ""
    messages: int = 0  # from the user, in this turn
    awaits_usage: bool = False  # this turn has had none yet
    total: str = ""
    unpaired: tuple[str, str, str] = ("", "", "")  # the last request's row type, counters and key


def logs() -> Iterator[Path]:
    for home in dict.fromkeys([folder("CODEX_HOME", ".codex"), Path.home() / ".codex"]):
        if home.match("agent/codex-home") or home.match("agent/cli-auth/codex/*"):  # OpenClaw's, and counted as that
            continue
        for place in ("sessions", "archived_sessions"):
            found = files_under(home / place, "*.jsonl*")
            yield from (path for path in found if path.suffix in (".jsonl", ".zst") or path.is_dir())


def order(path: Path) -> tuple[float, bool]:
    log = Log.from_start(path)
    for first in log.rows(Row):
        meta = log.decode(first.payload, Meta)
        return first.timestamp.timestamp(), bool(meta and meta.parent)
    return 0, False


def read(log: Log) -> Iterator[Entry]:
    rollout = Rollout(log)
    for row in log.rows(Row):
        if row.type != "response_item" and (entry := rollout.take(row)):
            yield entry
    if thread := rollout.thread.id:
        log.remember(thread, (log.recall(thread, Totals) or {}) | rollout.totals)


class Rollout:
    def __init__(self, log: Log) -> None:
        self.thread = log.state(Thread)
        self.totals: Totals = {}
        self._log = log
        self._inherited = log.recall(self.thread.parent, Totals) if self.thread.parent else None

    def take(self, row: Row) -> Entry | None:
        thread, decode = self.thread, self._log.decode
        if not thread.id or row.type == "session_meta":
            meta = decode(row.payload, Meta) if row.type == "session_meta" else None
            self._open(meta or Meta())
        match row.type:
            case "event_msg":
                return self._event(row)
            case "token_usage_record" if record := decode(row.payload, Record):
                return self._record(row, record)
            case "turn_context" if context := decode(row.payload, Context):
                thread.model, thread.folder = context.model, context.cwd or thread.folder
                thread.turn = context.turn_id or thread.turn
            case "compacted" if not (thread.role and thread.parent):  # a subagent's replay may lack the totals
                response = (decode(row.payload, Compacted) or Compacted()).compaction_response_id
                return self._signal(row, "compaction", response or f"{thread.turn or thread.root} {thread.total}")
            case kind if "usage" in kind and kind != "token_usage_record":
                self._log.warn("some usage is in an unknown format, so it is not counted")
        return None

    def _open(self, meta: Meta) -> None:
        thread = self.thread
        thread.root = meta.id or thread.root or self._log.name
        if thread.id:  # a replay has its ancestors' too
            return
        thread.id, thread.parent, thread.role = thread.root, meta.parent, "subagent" if meta.is_subagent else None
        thread.folder, thread.provider = meta.cwd, meta.model_provider
        self._inherited = self._log.recall(thread.parent, Totals) if thread.parent else None
        thread.author = thread.id
        if meta.forked_from_id and self._inherited is None and meta.history_mode != "paginated":
            thread.author = meta.forked_from_id
            self._log.warn(
                "a fork's parent was missing, so the parent's requests count as the fork's, and at its start"
            )

    def _event(self, row: Row) -> Entry | None:
        try:
            event = _decode_event(row.payload)
        except ValueError:  # another kind of event may use a field's name for something else
            if (kind := self._log.decode(row.payload, Item)) and kind.type == "token_count":
                self._log.warn(UNREADABLE)
            return None
        thread = self.thread
        match event.type:
            case "token_count":
                if event.rate_limits:
                    thread.subscription = bool(event.rate_limits.plan_type)
                return self._step(row, event.info) if event.info else None
            case "item_completed" if item := event.item:
                if item.type == "UserMessage":
                    return self._turn(row)
                if item.status == "failed":
                    return self._failure(row, event, item.id, is_mcp=item.type == "McpToolCall")
            case "user_message":  # this and the two below are how older rollouts log those items
                return self._turn(row)
            case "mcp_tool_call_end" if event.result and (not event.result.ok or event.result.ok.is_error):
                return self._failure(row, event, event.call_id, is_mcp=True)
            case "exec_command_end" | "patch_apply_end" if event.status == "failed":
                return self._failure(row, event, event.call_id, is_mcp=False)
            case "thread_settings_applied" if settings := event.thread_settings:
                thread.model, thread.tier = settings.model or thread.model, settings.service_tier
                thread.provider = settings.model_provider_id or thread.provider
            case "task_started":
                thread.turn, thread.messages, thread.awaits_usage = event.turn_id or "", 0, True
            case "task_complete" if event.last_agent_message and thread.awaits_usage and not thread.parent:
                # Nothing else shows the requests to a provider that reports no usage.
                return self._call(row, f"{thread.turn} answered", None) if thread.turn and thread.model else None
        return None

    def _turn(self, row: Row) -> Signal | None:
        thread = self.thread
        thread.messages += 1
        key = f"{thread.turn} {thread.messages}" if thread.turn else f"{thread.root} {thread.total}"
        return None if thread.role else self._signal(row, "turn", key)

    def _failure(self, row: Row, event: Event, call: object, *, is_mcp: bool) -> Signal:
        key = f"{event.turn_id or self.thread.turn} {call}"
        return self._signal(row, "mcp_failure" if is_mcp else "tool_failure", key)

    def _signal(self, row: Row, kind: SignalKind, key: str) -> Signal:
        """A replay has new times, so they are no part of a key."""
        return Signal(key, row.timestamp.timestamp(), self.thread.id, kind)

    def _step(self, row: Row, info: Info) -> Call | None:
        thread, total = self.thread, info.total_token_usage.mark()
        if total == thread.total:
            return None
        is_first, turn, last = not thread.total, thread.turn[-8:], info.last_token_usage
        thread.total, self.totals[total] = total, turn
        if self._inherited and (its_turn := self._inherited.get(total)) is not None:
            is_replayed = its_turn == turn or not (its_turn and turn)
            # With no replay a fork still starts from its parent's total, whereas a subagent starts from nothing.
            if is_replayed or (is_first and (total != last.mark() or not thread.role)):
                return None
        if not (last.input_tokens or last.output_tokens):  # the size of the context, set after an overflow
            return None
        thread.parent = self._inherited = None
        mark = last.mark()
        key = self._pair("step", mark, f"{thread.turn or thread.author} {total} {mark}")
        if not thread.unpaired[0] and not thread.subscription:  # it adds nothing to its record
            return None
        return self._call(row, key, last.usage())

    def _record(self, row: Row, record: Record) -> Call | None:
        thread = self.thread
        if record.thread_id == thread.id:
            thread.parent = self._inherited = None
        elif record.thread_id and self._inherited is not None:
            return None
        usage, mark = (record.usage.usage(), record.usage.mark()) if record.usage else (None, "")
        key = self._pair("record", mark, f"{record.response_id or thread.turn} {mark}")
        return self._call(row, key, usage, record.model)

    def _pair(self, kind: str, mark: str, key: str) -> str:
        """The key of the same request's row of the other type, if that came just before."""
        its_kind, its_mark, its_key = self.thread.unpaired
        is_pair = its_mark == mark and its_kind not in (kind, "")
        self.thread.unpaired = ("", "", "") if is_pair else (kind, mark, key)
        return its_key if is_pair else key

    def _call(self, row: Row, key: str, usage: Usage | None, model: str | None = None) -> Call:
        thread = self.thread
        thread.awaits_usage = False
        return Call(
            key=key,
            time=row.timestamp.timestamp(),
            session=thread.id,
            folder=thread.folder,
            model=model or thread.model,
            usage=usage,
            provider=thread.provider,
            role=thread.role,
            tier=thread.tier,
            subscription=thread.subscription,
        )
