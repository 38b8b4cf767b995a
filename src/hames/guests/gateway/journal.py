"""The trajectory of agents that a person drives: any number of turns and conversations, and nothing kept of them."""

from collections import deque
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from hames.core.events import Event, Prefix, Reply, RequestFailed, SideCall, UserMessage
from hames.core.outcome import Ending
from hames.core.role import GUEST_ROLE
from hames.guests.gateway.contents import INSTRUCTING_ROLES, Contents, calls_of, start_of
from hames.guests.gateway.passing import Fields, Passing
from hames.guests.gateway.relay import Exchange
from hames.sessions.session import Session

RECENT = 64


class ForgetfulSession(Session):
    """It is only ever written, so it builds no conversation."""

    def _apply(self, event: Event) -> None:
        pass


class Journal:
    """Each exchange is logged whole when it ends: what the agent added after the model last spoke, then the answer."""

    def __init__(self, session: Session, agent: str, expects_tools: bool) -> None:
        self._session = session
        self._role = GUEST_ROLE + agent
        self._expects_tools = expects_tools  # then a request without any is a title or the like
        self._prefixes: deque[int] = deque(maxlen=RECENT)
        self._unanswered: deque[int] = deque(maxlen=RECENT)  # so that a retry doesn't say it all again

    def add(self, exchange: Exchange) -> None:
        result = exchange.result
        try:
            contents, news = _read(exchange.request)
        except (ValueError, RecursionError):  # it was the provider's to judge
            contents, news = _read(replace(exchange.request, fields={}))
        self._expects_tools = self._expects_tools or bool(contents.tools)
        is_aside = self._expects_tools and not contents.tools
        if not is_aside:
            self._take_request(contents, news, is_answered=isinstance(result, Reply))
        if isinstance(result, Reply):
            self._take_reply(replace(result, calls=calls_of(result), native=[]), contents, is_aside)
        elif isinstance(result, Ending):
            self._session.record(RequestFailed(result.cause, result.reason))
        elif result:
            self._session.record(RequestFailed(result.kind, result.message))

    def _take_request(self, contents: Contents, news: list[Event], is_answered: bool) -> None:
        prefix = Prefix(contents.system, list(contents.tools.values()), self._role)
        if (mark := hash(msgspec.json.encode(prefix))) not in self._prefixes:
            self._prefixes.append(mark)
            self._session.record(prefix)
        if (mark := hash(msgspec.json.encode(news))) in self._unanswered:
            self._unanswered.remove(mark)
        else:
            for event in news:
                self._session.record(event)
        if not is_answered:
            self._unanswered.append(mark)

    def _take_reply(self, reply: Reply, contents: Contents, is_aside: bool) -> None:
        problems = contents.problems_with(reply.calls)
        self._session.record(SideCall(reply, problems) if is_aside else reply)
        for call in () if is_aside else reply.calls:
            self._session.record(start_of(call, problems))


def _read(request: Passing) -> tuple[Contents, list[Event]]:
    """Only the two ends of its history are decoded: the instructions, and what follows the model's last message."""
    name = "input" if request.wire == "responses" else "messages"
    history = request.get(name, list[Raw] | str) or []
    if isinstance(history, str):
        history = [msgspec.json.encode({"role": "user", "content": history})]
    opening, latest = list[Any](), list[Any]()
    for message in map(msgspec.json.decode, history):
        if _role(message) not in (*INSTRUCTING_ROLES, "additional_tools"):
            break
        opening.append(message)
    for message in map(msgspec.json.decode, reversed(history)):
        if _role(message) not in (*INSTRUCTING_ROLES, "user", "tool"):
            break
        latest.append(message)
    latest.reverse()

    def contents(messages: list[Any], fields: Fields) -> Contents:
        return Contents(replace(request, fields=fields | {name: messages}))

    said = contents([message for message in latest if _role(message) == "user"], {}).other_text
    news: list[Event] = [*contents(latest, {}).results()]
    if said.strip():
        news.append(UserMessage(said, "user"))
    return contents(opening + latest, request.fields), news


def _role(message: object) -> object:
    if not isinstance(message, dict):
        return None
    return "tool" if str(message.get("type")).endswith("_output") else message.get("role") or message.get("type")
