"""Grok Build. One file has each recent request, and a session's own has each finished turn's total.

The requests are counted, and then whatever a total holds beyond them and beyond its subagents' own totals.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct, field

from hames.ledger.importers.entries import Call, Entry, Signal
from hames.ledger.importers.grok_requests import Account, Accounts, Request, Setting, new_requests, requests_now
from hames.ledger.importers.grok_rows import Kind, Marks, Output, Row, Update, summary_beside
from hames.ledger.importers.grok_totals import NOTHING, ByModel, Total, dollars, sum_of, without
from hames.ledger.importers.log import Log
from hames.ledger.importers.places import files_under, folder

SIGNALS = ("turn", "compaction", "tool_failure", "mcp_failure")
UNIFIED = "logs/unified.jsonl"
USEFUL = (
    *("user_message_chunk", "turn_completed", "auto_compact_completed"),
    *("tool_call", "tool_call_update", "subagent_spawned", "subagent_finished"),
)


class Turn(Struct):
    """The one under way."""

    previous_end: float = 0
    start: float = 0
    index: int | None = None
    children: dict[str, bool] = field(default_factory=dict)  # and whether each has finished
    mcp_calls: set[str] = field(default_factory=set)

    def begin(self, start: float, index: int | None) -> None:
        self.start, self.index, self.children, self.mcp_calls = start, index, {}, set()


def logs() -> Iterator[Path]:
    for home in dict.fromkeys([folder("GROK_HOME", ".grok"), Path.home() / ".grok"]):
        yield home / UNIFIED
        for path in files_under(home / "sessions", "updates.jsonl"):
            if path.is_dir() or len(path.relative_to(home).parts) == 4:
                yield path


def order(path: Path) -> tuple[int, float]:
    """A subagent before its parent, an original before its forks, and last the requests, which name no model."""
    if path.name != "updates.jsonl":
        return 2, 0
    summary = summary_beside(path)
    created = summary.created_at.timestamp() if summary.created_at else path.stat().st_mtime
    return (0, -created) if summary.role else (1, created)


def read(log: Log) -> Iterator[Entry]:
    accounts = Accounts(log)
    yield from Updates(log, accounts).read() if log.name == "updates" else _requests(log, accounts)
    accounts.save()


def _requests(log: Log, accounts: Accounts) -> Iterator[Call]:
    sessions = {path.name: path / "updates.jsonl" for path in log.path.parent.parent.glob("sessions/*/*")}
    for session, request, setting in new_requests(log):
        account, updates = accounts[session], sessions.get(session)
        if account.setting == Setting():
            account.setting = _setting(updates) if updates else Setting(None, setting.folder, setting.role)
            if updates and updates.exists():  # it began during this import, and the next one will name its model
                account.models[0] = ""
        if account.admit(request):
            yield _call(account, request)


def _call(account: Account, request: Request, served: str | None = None) -> Call:
    prompted = account.model_at(request.time)
    model = (served or request.model or account.setting.model) if prompted is None else prompted
    return account.call(request.key, request.time, request.spend, model or served)


def _setting(updates: Path) -> Setting:
    summary, encoded = summary_beside(updates), unquote(updates.parent.parent.name)
    return Setting(summary.current_model_id, summary.info.cwd or (encoded if "/" in encoded else None), summary.role)


class Updates:
    def __init__(self, log: Log, accounts: Accounts) -> None:
        self.log, self.accounts, self.turn = log, accounts, log.state(Turn)
        self.own = accounts[log.path.parent.name]
        self.own.setting = _setting(log.path)

    def read(self) -> Iterator[Entry]:
        log, summary = self.log, summary_beside(self.log.path)
        for row in log.rows(Row):
            text, marks = bytes(row.params.update), row.params.marks or Marks()
            kind = log.decode(text, Kind)
            if not kind or kind.session_update not in USEFUL or not (update := log.decode(text, Update)):
                continue
            time = marks.agent_timestamp_ms / 1000 if marks.agent_timestamp_ms else row.timestamp
            # A fork's copies count as the original's, which may be gone. A subagent's parent is still to be read.
            account = self.accounts[summary.author(marks.event_id, time) or self.own.session]
            if account is self.own or not self.own.setting.role:
                account.setting.folder = account.setting.folder or self.own.setting.folder
                yield from self._take(kind.session_update, update, account, time)

    def _take(self, kind: str, update: Update, account: Account, time: float) -> Iterator[Entry]:
        turn, session, marks = self.turn, account.session, update.marks or Marks()
        match kind:
            case "user_message_chunk" if not marks.host_turn:
                if turn.start and marks.prompt_index in (None, turn.index):  # another piece of the same message
                    return
                turn.begin(time, marks.prompt_index)
                if marks.model_id and marks.model_id != account.model_at(time):
                    account.models[time] = marks.model_id
                if not (account.setting.role or marks.hide_from_scrollback):
                    yield Signal(f"{session} {time}", time, session, "turn")
            case "turn_completed":
                if update.usage:
                    start = max(turn.previous_end, min(turn.start, time - update.elapsed_ms / 1000))
                    yield from self._settle(account, update.usage, update.prompt_id or str(time), start, time)
                turn.previous_end = time
                turn.begin(0, None)
            case "auto_compact_completed":
                yield Signal(f"{session} {time}", time, session, "compaction")
            case "subagent_spawned":
                turn.children[update.child_session_id] = False
            case "subagent_finished" if update.child_session_id in turn.children:
                turn.children[update.child_session_id] = True
            case "tool_call" if update.title == "use_tool":
                turn.mcp_calls.add(update.call)
            case "tool_call_update":
                output = update.output if isinstance(update.output, Output) else Output()
                if update.status == "failed" or (update.status == "completed" and output.exit_code):
                    is_mcp = output.type == "MCP" or update.call in turn.mcp_calls
                    key = f"{session} {turn.start} {update.call}"
                    yield Signal(key, time, session, "mcp_failure" if is_mcp else "tool_failure")

    def _settle(self, account: Account, total: Total, prompt: str, start: float, end: float) -> Iterator[Call]:
        own = total.by_model()
        if account.setting.role:
            account.totals[end] = own
        if total.model_calls != total.num_turns:
            for part in self._of_children(start, end):
                own = without(own, part)
        own = {model: spend for model, spend in own.items() if spend.tokens}
        served = (next(iter(own)) or None) if len(own) == 1 else None
        requests = self._between(account, start, end)
        known, bill = sum_of(request.spend for request in requests if request.spend), sum_of(own.values())
        rest = without(own, {"": known}) if known.tokens and own else own
        if known.model_calls >= (total.num_turns or math.inf):  # any rest is a subagent's that is not yet read
            rest = {}
        if known.tokens + sum_of(rest.values()).tokens != bill.tokens:  # then it is not the bill for just these
            bill = NOTHING
        for request in requests:
            call = _call(account, request, served)
            call.billed_usd = dollars(bill, request.spend.tokens) if request.spend else None
            yield call
        for model, spend in rest.items():
            if spend.tokens:
                account.summed[end] = start
                name = model or account.model_at(end) or account.setting.model
                call = account.call(f"{prompt} {model}", end, spend, name)
                call.billed_usd = dollars(bill if known.tokens else spend, spend.tokens)
                call.summed = spend.model_calls or 1
                yield call

    def _of_children(self, start: float, end: float) -> Iterator[ByModel]:
        """What the subagents that are within a turn's total have had counted under their own names."""
        for child in (self.accounts[name] for name, finished in self.turn.children.items() if finished):
            totals = [total for time, total in child.totals.items() if start < time <= end]
            if not totals:
                requests = self._between(child, start, end)
                totals = [{_call(child, one).model or "": one.spend} for one in requests if one.spend]
            yield from totals

    def _between(self, account: Account, start: float, end: float) -> list[Request]:
        for request in requests_now(self.log.path.parents[3] / UNIFIED, account.session):
            if start < request.time <= end:
                account.admit(request)
        return [request for request in account.requests.values() if start < request.time <= end]
