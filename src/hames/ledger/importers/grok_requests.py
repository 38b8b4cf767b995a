"""Grok Build's unified.jsonl, which has a row for each request until it is 5 MiB and loses its older half."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from msgspec import Raw, Struct, field

from hames.ledger.importers.entries import Call, Moment, Tokens
from hames.ledger.importers.grok_totals import ByModel, Spend
from hames.ledger.importers.log import Log

REQUEST = "shell.turn.inference_done"
SUBAGENT = "subagent spawn credentials"


class Row(Struct, gc=False):
    ts: Moment
    msg: str
    sid: str | None = None
    ctx: Raw = Raw(b"{}")


class Context(Struct):
    loop_index: int = 0
    prompt_tokens: Tokens | None = None
    cached_prompt_tokens: Tokens | None = None
    completion_tokens: Tokens | None = None
    reasoning_tokens: Tokens | None = None
    model: str | None = None
    cwd: str | None = None
    subagent_id: str = ""
    effective_model_raw: str | None = None


class Setting(Struct, array_like=True):
    model: str | None = None
    folder: str | None = None
    role: str | None = None


class Settings(Struct):
    by_session: dict[str, Setting] = field(default_factory=dict)


class Request(Struct, array_like=True):
    key: str
    time: float
    spend: Spend | None
    model: str | None  # as it was chosen, which may be the user's own name for it


class Account(Struct):
    """What has been counted for a session. It is remembered, since either source may be gone before the other."""

    session: str
    setting: Setting = field(default_factory=Setting)
    models: dict[float, str] = field(default_factory=dict)  # by the time of the first prompt to each
    requests: dict[str, Request] = field(default_factory=dict)
    summed: dict[float, float] = field(default_factory=dict)  # the ends and starts of turns counted by their totals
    totals: dict[float, ByModel] = field(default_factory=dict)  # a subagent's turns, by their ends

    def admit(self, request: Request) -> bool:
        """False for one that has been counted within its turn's total."""
        if request.key not in self.requests and any(start < request.time <= end for end, start in self.summed.items()):
            return False
        self.requests.setdefault(request.key, request)
        return True

    def model_at(self, time: float) -> str | None:
        return self.models.get(max((since for since in self.models if since <= time), default=0))

    def call(self, key: str, time: float, spend: Spend | None, model: str | None) -> Call:
        return Call(
            key=f"{self.session} {key}",
            time=time,
            session=self.session,
            folder=self.setting.folder,
            model=model,
            usage=spend.usage if spend else None,
            role=self.setting.role,
        )


class Accounts(dict[str, Account]):
    def __init__(self, log: Log) -> None:
        self._log = log

    def __missing__(self, session: str) -> Account:
        return self.setdefault(session, self._log.recall(session, Account) or Account(session))

    def save(self) -> None:
        for session, account in self.items():
            self._log.remember(session, account)


def new_requests(log: Log) -> Iterator[tuple[str, Request, Setting]]:
    """Each with its session. A process's id says nothing: subagents share it, and it is used again."""
    settings = log.state(Settings).by_session
    for row in log.rows(Row):
        if row.msg not in (REQUEST, SUBAGENT, "model changed", "session created"):
            continue
        if not (context := log.decode(bytes(row.ctx), Context)):
            continue
        session = context.subagent_id or row.sid or "unknown"
        setting = settings.setdefault(session, Setting())
        if row.msg == REQUEST:
            time = row.ts.timestamp()
            yield session, Request(f"{time} {context.loop_index}", time, _spend(context), setting.model), setting
        else:
            setting.model = context.effective_model_raw or context.model or setting.model
            setting.folder = context.cwd or setting.folder
            setting.role = "subagent" if row.msg == SUBAGENT else setting.role


def requests_now(path: Path, session: str) -> list[Request]:
    """From the file as it is at this moment, so that they include those of any turn that was seen to end."""
    with contextlib.suppress(OSError):  # it is reported when its own turn comes to be read
        info = path.stat()
        return _by_session(path, info.st_size, info.st_mtime_ns).get(session, [])
    return []


@functools.lru_cache(1)
def _by_session(path: Path, *stamp: int) -> dict[str, list[Request]]:
    requests: dict[str, list[Request]] = {}
    for session, request, _ in new_requests(Log.from_start(path)):
        requests.setdefault(session, []).append(request)
    return requests


def _spend(context: Context) -> Spend | None:
    if context.prompt_tokens is None or context.completion_tokens is None:
        return None
    read, reasoning = context.cached_prompt_tokens or 0, context.reasoning_tokens or 0
    return Spend(context.prompt_tokens, context.completion_tokens, read, reasoning_tokens=reasoning, model_calls=1)
