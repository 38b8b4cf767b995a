"""Tokens and dollars as ATIF counts them: prompt tokens include cached ones. What is unknown is left out."""

from collections.abc import Sequence
from typing import Literal

from msgspec import convert

from hames.core import events
from hames.core.usage import Totals, Usage
from hames.sessions.atif_types import FinalMetrics, Metrics
from hames.sessions.log import Line


def spend_on(reply: events.Reply) -> Totals:
    return Totals(1, reply.usage, reply.cost_usd, int(reply.cost_usd is None), int(reply.usage is None))


def added(parts: Sequence[Totals]) -> Totals:
    """A sum with an unknown part is unknown, unless something was spent that is known."""
    whole = Totals()
    for part in parts:
        whole.add(part)
    if whole.usage == Usage():
        whole.usage = None
    whole.cost_usd = whole.cost_usd or None
    return whole.final()


def logged_spend(lines: Sequence[Line | None], subagents: Sequence[tuple[float, Totals]]) -> Totals:
    """An outcome has the totals of its run, with those of the subagents that began in it. The rest is added up."""
    stretches: list[list[Line]] = [[]]
    for line in filter(None, lines):
        if isinstance(line.event, events.RunStarted):
            stretches.append([])
        stretches[-1].append(line)
        if isinstance(line.event, events.RunEnded):
            stretches.append([])
    parts = []
    for stretch in filter(None, stretches):
        first, last = stretch[0], stretch[-1]
        if isinstance(last.event, events.RunEnded):
            parts.append(convert(last.event.outcome, Totals, from_attributes=True))
            subagents = [(began, spend) for began, spend in subagents if not first.time <= began <= last.time]
        else:
            parts.extend(_by_request([line.event for line in stretch]))
    if None in lines and not any(part.requests for part in parts):  # all that was spent may be in the lost records
        parts.append(Totals(0, None, None, 1, 1))
    return added([*parts, *(spend for _, spend in subagents)])


def _by_request(stretch: list[events.Event]) -> list[Totals]:
    replies = [one.reply if isinstance(one, events.SideCall) else one for one in stretch]
    asked = sum(isinstance(one, events.RequestStarted) for one in stretch)
    # On a seat, what a guest prints at its end is no request of its own.
    parts = [spend_on(one) for one in replies if isinstance(one, events.Reply) and not (asked and one.wire == "guest")]
    unanswered = max(0, asked - len(parts))
    return [*parts, Totals(unanswered, None, None, unanswered, unanswered)]


def step_metrics(reply: events.Reply) -> Metrics | None:
    if not (usage := reply.usage):
        return None if reply.cost_usd is None else Metrics(cost_usd=reply.cost_usd)
    return Metrics(usage.prompt, usage.output, usage.cache_read, reply.cost_usd, _finer(usage))


def final_metrics(spend: Totals, source: Literal["ledger", "log"], steps: int) -> FinalMetrics:
    extra = {
        "source": source,
        "requests": spend.requests,
        "unpriced_requests": spend.unpriced_requests,
        "requests_without_usage": spend.requests_without_usage,
    }
    if not (usage := spend.usage):
        return FinalMetrics(steps, total_cost_usd=spend.cost_usd, extra=extra)
    return FinalMetrics(steps, usage.prompt, usage.output, usage.cache_read, spend.cost_usd, extra | _finer(usage))


def _finer(usage: Usage) -> events.Json:
    return {"cache_creation_input_tokens": usage.cache_write, "reasoning_tokens": usage.reasoning}
