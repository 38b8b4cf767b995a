"""DeepSeek Harness. Each new format is a new file beside the old ones, and a fork begins with a copy of its parent."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, convert, field

from hames.core.usage import Usage
from hames.ledger.importers.dsh_rows import Chunk, Data, Header, Route, Row
from hames.ledger.importers.entries import Call, Entry, Signal, SignalKind
from hames.ledger.importers.log import Log
from hames.ledger.importers.places import files_under, folder

SIGNALS = ("turn", "compaction", "tool_failure", "mcp_failure")
NEWEST_FORMAT = 4
UNSUPPORTED = "a session is in an unsupported format, so it is not counted"
FILE_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
USEFUL = re.compile(
    r"assistant/(chunk|attempt|message)|tool/(call|result|(code|ptc)-dispatch)|user/message|request/context|step/end"
    r"|llm/retry-started|compaction/(summary|end)|session/title|web/deepseek-search-llm-request"
)


class Session(Struct):
    header: Header | None = None
    inherited: int | None = None  # how many events were copied from its parent
    route: Route = field(default_factory=Route)
    step: str = ""
    attempts: int = 0  # those of this step that are over, and that a model worked on
    attempt: Call | None = None
    mcp_calls: set[str] = field(default_factory=set)


def logs() -> Iterator[Path]:
    """Each session's newest readable file, and any that is too new, to be reported."""
    for home in dict.fromkeys([folder("DSH_HOME", ".dsh"), Path.home() / ".dsh"]):
        readable: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in files_under(home / "sessions", "session*.jsonl*"):
            if (version := _format(path)) is not None and version <= NEWEST_FORMAT:
                readable[path.parent].append(path)
            elif version is not None or path.is_dir():
                yield path
        for paths in readable.values():
            newest = max(_format(path) or 0 for path in paths)
            yield from (path for path in paths if _format(path) == newest)


def read(log: Log) -> Iterator[Entry]:
    if (_format(log.path) or 0) > NEWEST_FORMAT:
        log.warn(UNSUPPORTED)
        return
    session, events = log.state(Session), None
    for row in log.rows(Row):
        header = session.header = session.header or convert(row, Header, from_attributes=True)
        if header.type != "session" or header.version > NEWEST_FORMAT or not header.id:
            log.warn(UNSUPPORTED)
            return
        events = events or Events(log, session, header)
        if USEFUL.fullmatch(row.type) and (data := log.decode(bytes(row.data), Data)):
            yield from events.take(row, data)
    if session.attempt:  # its reply may never come
        yield session.attempt


class Events:
    def __init__(self, log: Log, session: Session, header: Header) -> None:
        self.session, self.header = session, header
        self.role = "subagent" if header.origin == "subagent" else None
        if session.inherited is None:
            session.inherited = _end_of_seed(log) if header.is_seeded else header.seed_length

    def take(self, row: Row, data: Data) -> Iterator[Entry]:
        session, message = self.session, data.message
        if row.type == "request/context":
            session.route = Route(data.provider, data.model)
        is_copy = row.time <= self.header.created_at if session.inherited is None else row.seq < session.inherited
        if is_copy:
            return
        match row.type:
            case "assistant/chunk" | "assistant/attempt" | "assistant/message" if row.is_new:
                yield from self._attempt(row, data)
            case "llm/retry-started" | "step/end":
                yield from self._settle()
            case "compaction/summary":
                if data.usage or data.llm_stream_call:
                    usage = data.usage.usage if data.usage else None
                    yield self._side_call(row, "compaction", Route(data.provider, data.model), usage)
                yield self._signal(row, "compaction")
            case "compaction/end" if str(data.error).startswith("summary is not smaller"):  # written, then dropped
                yield self._side_call(row, "compaction", session.route)
            case "session/title" if data.source.kind == "provider" and isinstance(data.source.model, Route):
                yield self._side_call(row, "title", data.source.model)
            case "web/deepseek-search-llm-request":
                yield self._side_call(row, "search", data.body)
            case "user/message" if data.source.kind == "user" and row.is_new and not self.role:
                yield self._signal(row, "turn", data.id)
            case "tool/call" if data.name.startswith("mcp__"):
                session.mcp_calls.add(data.call_id)
            case "tool/result" if row.is_new:
                call = message.source.call_id
                if message.failed:
                    yield self._signal(row, "mcp_failure" if call in session.mcp_calls else "tool_failure", call)
                session.mcp_calls.discard(call)
            case "tool/code-dispatch" | "tool/ptc-dispatch" if data.is_error:
                is_mcp = data.name.startswith("mcp__")
                yield self._signal(row, "mcp_failure" if is_mcp else "tool_failure", data.sub_call_id)

    def _attempt(self, row: Row, data: Data) -> Iterator[Call]:
        """Formats 0 and 1 have a row for each chunk. The key is the same in all, since a session may be converted."""
        session, source = self.session, data.message.source
        if (step := f"{data.turn} {data.step}") != session.step:
            yield from self._settle()
            session.step, session.attempts = step, 0
        chunks = [data.chunk] if data.chunk else [piece.chunk or Chunk("text") for piece in data.stream]
        samples = [data.usage, *(chunk.usage for chunk in reversed(chunks))]
        usage = next((sample.usage for sample in samples if sample and sample.usage), None)
        is_reply = row.type == "assistant/message"
        if usage or is_reply or any(chunk.type not in ("usage", "finish") for chunk in chunks):
            call = session.attempt = session.attempt or self._call(row, f"{step} {session.attempts}", session.route)
            call.usage = usage or call.usage
            if isinstance(source.model, str):
                call.provider, call.model = source.provider, source.model
        if not data.chunk or data.chunk.reason.kind == "error":
            yield from self._settle()

    def _settle(self) -> Iterator[Call]:
        session = self.session
        if session.attempt:
            yield session.attempt
            session.attempt, session.attempts = None, session.attempts + 1

    def _side_call(self, row: Row, role: str, route: Route, usage: Usage | None = None) -> Call:
        call = self._call(row, f"{role} {row.time}", route)
        call.role, call.usage = role, usage
        return call

    def _call(self, row: Row, key: str, route: Route) -> Call:
        return Call(
            key=f"{self.header.id} {key}",
            time=row.time / 1000,
            session=self.header.id,
            folder=self.header.cwd,
            model=route.model,
            usage=None,
            provider=route.provider,
            role=self.role,
        )

    def _signal(self, row: Row, kind: SignalKind, name: str = "") -> Signal:
        return Signal(f"{self.header.id} {row.time} {name}", row.time / 1000, self.header.id, kind)


def _format(path: Path) -> int | None:
    name = FILE_NAME.fullmatch(path.name)
    return int(name[1] or 0) if name else None


def _end_of_seed(log: Log) -> int | None:
    """The fork of a fork has its parent's mark too, so this reads ahead for the last one."""
    ahead, end = Log.from_start(log.path), None
    for row in ahead.rows(Row):
        if row.type == "session/end-seed" and (data := ahead.decode(bytes(row.data), Data)) and data.inherited:
            end = row.seq + 1
    return end
