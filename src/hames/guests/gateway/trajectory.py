"""Rebuilds what a guest did from its traffic, as the events that our own loop would have logged."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from hames.core.events import Prefix, Reply, RequestFailed, SideCall, ToolCall, ToolResult
from hames.core.role import GUEST_ROLE
from hames.guests.gateway.contents import Contents, calls_of, start_of
from hames.guests.gateway.relay import Exchange
from hames.models.errors import ProviderError
from hames.sessions.session import Session

NO_RESULT = "The guest sent the model no result for this call."

OnStep = Callable[[list[ToolCall], list[ToolResult]], None]


class Trajectory:
    """For the session's own thread. A request says nothing of its purpose, so the main line is told by what it carries.

    It begins with the first request that offers tools, and goes on with each that brings the results of its calls.
    """

    def __init__(self, session: Session, agent: str, on_step: OnStep) -> None:
        self.last_reply: Reply | None = None
        self.failure: ProviderError | None = None  # of the main line's latest request
        self._session = session
        self._role = GUEST_ROLE + agent
        self._on_step = on_step
        self._awaited: dict[str, ToolCall] = {}
        self._seen: dict[Exchange, tuple[Contents, bool]] = {}
        self._line: Prefix | None = None

    @property
    def has_answer(self) -> bool:
        """The main line has come to its end, so whatever is asked now is a title or a summary, or a prod to go on."""
        last = self.last_reply
        return last is not None and last.stop == "end" and not last.calls and not self.failure

    def is_main(self, exchange: Exchange) -> bool:
        return exchange in self._seen and self._seen[exchange][1]

    def asked(self, exchange: Exchange) -> None:
        contents = Contents(exchange.request)
        results = self._awaited_results(contents)
        calls = [self._awaited.pop(result.call_id) for result in results]
        is_retry = bool(self.failure) or (self.last_reply is not None and self.last_reply.stop != "end")
        is_main = bool(results) or (exchange.request.has_tools and (not self._line or is_retry))
        self._seen[exchange] = contents, is_main
        for result in results:
            self._session.record(result)
        if is_main:
            self._take_prefix(contents)
        if results:
            self._on_step(calls, results)

    def ended(self, exchange: Exchange) -> None:
        if exchange not in self._seen:
            return
        (contents, is_main), result = self._seen.pop(exchange), exchange.result
        if isinstance(result, ProviderError):
            self._session.record(RequestFailed(result.kind, result.message))
            self.failure = result if is_main or not self._line else self.failure
        elif isinstance(result, Reply):
            reply = replace(result, calls=calls_of(result))
            problems = contents.problems_with(reply.calls)
            # After the guest has compacted or been prodded, only its instructions show that this is the same agent.
            if is_main or (reply.calls and self._line and contents.system == self._line.system):
                self._take_reply(reply, problems)
            else:
                self._session.record(SideCall(replace(reply, native=[]), problems))

    def close(self) -> None:
        while self._awaited:
            self._session.record(ToolResult(self._awaited.popitem()[0], NO_RESULT))

    def _awaited_results(self, contents: Contents) -> list[ToolResult]:
        """OpenClaw sends an id back as its first 40 letters and digits."""
        ids = {re.sub(r"[^a-zA-Z0-9]", "", id)[:40]: id for id in self._awaited} | {id: id for id in self._awaited}
        latest = {ids[one.call_id]: one for one in contents.results() if one.call_id in ids}
        return [replace(result, call_id=id) for id, result in latest.items()]

    def _take_prefix(self, contents: Contents) -> None:
        self._line = Prefix(contents.system, list(contents.tools.values()), self._role)
        stored = self._session.conversation.prefix
        if not stored or (stored.role, stored.tools) != (self._role, self._line.tools):
            self._session.record(replace(self._line, opening="" if stored else contents.other_text))

    def _take_reply(self, reply: Reply, problems: dict[str, str]) -> None:
        self.close()
        self.last_reply, self.failure, self._awaited = reply, None, {call.id: call for call in reply.calls}
        self._session.record(replace(reply, native=[]))
        for call in reply.calls:
            self._session.record(start_of(call, problems))
