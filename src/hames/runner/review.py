"""A second agent, with a fresh context and a read-only sandbox, that tries to break the worker's claim."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hames.agent.loop import Loop
from hames.agent.prompt import prompt
from hames.agent.review_mode import ReviewMode, read_verdict
from hames.agent.turns import Turns
from hames.config.paths import config_file
from hames.core import events
from hames.core.events import CheckFinished, Prefix, Reviewed, UserMessage
from hames.core.outcome import Ending, Review
from hames.core.role import AGENT, Role
from hames.core.seat import Seat
from hames.core.text import clip, fenced
from hames.runner.offshoot import offshoot
from hames.runner.routing import stand_in
from hames.runner.wording import worked_by
from hames.runner.worker import Worker
from hames.runner.workshop import (
    RunContext,
    Tab,
    Workshop,
    make_caller,
    make_compactor,
    make_context,
    make_instructions,
    make_watchers,
    output_limit,
)
from hames.tools.bash import BASH
from hames.tools.read import READ
from hames.tools.toolbox import Toolbox
from hames.workspace.gate import Gate

if TYPE_CHECKING:
    from hames.runner.guests.hiring import Hired

MAX_TURNS = 40
MAX_DIFF_CHARACTERS = 200_000
MAX_CHECK_CHARACTERS = 4000
RUN_WIDE_CAUSES = ("cost_limit", "time_limit", "interrupted")
SHOWN_AS_OURS = (events.RequestStarted, events.RequestFailed)


def review(
    shop: Workshop,
    tab: Tab,
    reviewer: "Seat | Hired",
    tree: str,
    patch: str,
    checks: list[CheckFinished],
    tried: Sequence[str] = (),
) -> Review:
    seat, guest = (reviewer, None) if isinstance(reviewer, Seat) else (reviewer.as_seat, reviewer)
    agent = guest.name if guest else AGENT
    shop.session.notice(f"Reviewing the change, {worked_by(agent, seat.name)}.")

    def show(event: events.Event | events.Progress) -> None:
        shop.session.show(event if isinstance(event, SHOWN_AS_OURS) else events.FromChild("review", event))

    with contextlib.ExitStack() as stack:
        own = offshoot(shop, stack, "reviews", show)
        question = _question(tab, seat, patch, checks)
        try:
            worker = _guest(own, tab, guest, question) if guest else _reviewer(own, tab, seat, question)
            worker.work()
        except Ending as ending:
            if ending.cause in RUN_WIDE_CAUSES:
                raise
            if not guest and (other := stand_in(shop, tab, seat, ending, tried)):
                return review(shop, tab, other, tree, patch, checks, [*tried, seat.name])
            passed, findings = None, f"The reviewer stopped: {ending.reason}"
        else:
            passed, findings = read_verdict(worker.answer if guest else own.session.conversation.messages[-1].text)
            if passed is None:
                findings = f"The reviewer gave no verdict. {findings}".strip()
    if not passed and not findings:
        findings = "The reviewer gave no reason."
    result = Review(seat.name, bool(passed), findings, agent, has_verdict=passed is not None)
    shop.session.record(Reviewed(result, tree, own.session.id))
    return result


def _guest(own: Workshop, tab: Tab, guest: "Hired", question: str) -> Worker:
    from hames.runner.guests.worker import GuestWorker

    own.session.record(UserMessage(question, "user"))
    role = Role(name="review", instructions=prompt("review_system", folder=own.project.start))
    return GuestWorker(guest, _context(own, tab, guest.as_seat), role, Turns(MAX_TURNS))


def _context(own: Workshop, tab: Tab, seat: Seat) -> RunContext:
    return make_context(own, tab, seat, Gate(own.shell, own.rules, own.grants, (), None), None)


def _reviewer(own: Workshop, tab: Tab, seat: Seat, question: str) -> Loop:
    """A guided seat gets no tools: it judges the diff as it stands. Only a sandbox can keep a shell from writing."""
    context = _context(own, tab, seat)
    readers = [READ, BASH] if own.shell.sandbox.confines else [READ]
    tools = [] if seat.guided else readers
    sections = make_instructions(context).at_start(config_file().parent)
    system = "\n\n".join([prompt("review_system", folder=own.project.start), *(one.headed for one in sections)])
    own.session.record(Prefix(system, [tool.spec for tool in tools], "review"))
    own.session.record(UserMessage(question, "user"))
    caller = make_caller(own, tab, seat, "review")
    compactor = make_compactor(own, tab, seat, caller, can_search=False)
    toolbox = Toolbox(tools, context, None, make_watchers(context))
    return Loop(own.session, ReviewMode(seat), caller, toolbox, Turns(MAX_TURNS), compactor)


def _question(tab: Tab, seat: Seat, patch: str, checks: list[CheckFinished]) -> str:
    room = min(MAX_DIFF_CHARACTERS, seat.context or MAX_DIFF_CHARACTERS)
    limit = min(MAX_CHECK_CHARACTERS, output_limit(seat) // 8)
    reports = [f"`{check.result.command}` passed:\n{fenced(clip(check.output, limit).strip())}" for check in checks]
    task = f"{tab.run.brief.task}\n\n{tab.run.brief.contract}".strip()
    return prompt(
        "review_task", task=task, checks="\n\n".join(reports) or "None.", diff=fenced(clip(patch, room).strip())
    )
