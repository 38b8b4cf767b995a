"""Puts a run's worker together, and gives it its task."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from hames.agent.loop import Loop
from hames.agent.mode import FreeMode, Mode
from hames.config.paths import config_file
from hames.core.brief import Brief
from hames.core.events import CheckFinished
from hames.runner.assignment import Assignment
from hames.runner.briefing import Briefing
from hames.runner.kit import Kit
from hames.runner.memory import Memory
from hames.runner.workshop import RunContext, make_caller, make_compactor, make_instructions, make_watchers
from hames.tools.toolbox import Toolbox


class Worker(Protocol):
    answer: str

    def work(self) -> None:
        """Returns at a claim of done."""


def choose_mode(context: RunContext, job: Assignment, brief: Brief) -> Mode:
    if not job.seat.guided:
        return FreeMode(brief, has_our_tools=not job.guest)
    from hames.agent.guided.mode import GuidedMode

    assert context.changes
    return GuidedMode(context.shop.project, job.seat, context.session, context.changes, context.gate, brief)


def start_worker(
    context: RunContext, job: Assignment, mode: Mode, failing_goals: Callable[[], list[CheckFinished]]
) -> Worker:
    shop, tab, session, seat = context.shop, context.tab, context.session, job.seat
    assert context.changes
    kit = Kit(
        shop.supplies,
        job.role,
        read_only=shop.read_only,
        confines=shop.shell.sandbox.confines,
        guided=seat.guided,
        is_child=bool(job.parent or job.lane),
        lane=job.lane.config if job.lane else None,
    )
    memory = Memory(shop.project, shop.state)
    index = partial(memory.index, seat.context, shop.notice_once, context.may_read)
    toolbox = Toolbox(kit.tools, context, kit.shelf, [*make_watchers(context), memory])
    briefing = Briefing(context, job, kit, toolbox)
    added = briefing.screen()
    if job.guest:
        from hames.runner.guests.worker import GuestWorker

        briefing.open(mode, [], added)
        return GuestWorker(job.guest, context, job.role, tab.turns, briefing.take_news, index())

    stored = session.conversation.prefix
    if switched := not (stored and kit.can_keep(stored)):
        session.record(kit.prefix(make_instructions(context).at_start(config_file().parent), index()))
        if not (stored or job.parent or seat.guided):
            memory.count_session()
    caller = make_caller(shop, tab, seat, job.role.name)
    compactor = make_compactor(shop, tab, seat, caller, kit.has("history"))
    before_tools = context.changes.starting_tree
    if mode.checks_first:  # guided mode rewinds, which would lose a compaction or a message in mid-run
        compactor.before_guided_run()
        briefing.open(mode, failing_goals(), added)
        return Loop(session, mode, caller, toolbox, tab.turns, None, before_tools)
    briefing.open(mode, [] if job.typed or switched or not session.conversation.messages else None, added)
    return Loop(session, mode, caller, toolbox, tab.turns, compactor, before_tools, briefing.take_news)
