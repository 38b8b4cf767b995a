"""A session for as long as hames has it open. Every front end turns a message into a run here."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from queue import SimpleQueue
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hames.agent.turns import Turns
from hames.config import paths
from hames.config.schema import Config
from hames.core.asking import Approver
from hames.core.brief import Brief
from hames.core.deadline import Deadline, Stop
from hames.core.errors import HamesError, UsageError
from hames.core.events import Image, Listener, Notice, RunStarted
from hames.core.outcome import Ending, Outcome
from hames.core.role import AGENT, IMPLEMENT, Role
from hames.core.seat import Seat
from hames.core.text import clean, listed
from hames.plugins import Guest
from hames.runner.assignment import Assignment, Typed
from hames.runner.opening import Opening
from hames.runner.options import Options, make_brief, require_images, validate_task
from hames.runner.policy import Policy
from hames.runner.run import Run
from hames.runner.staffing import Staffing
from hames.runner.workshop import Tab, Workshop, output_limit
from hames.workspace.location import find_project

if TYPE_CHECKING:
    from hames.runner.lanes import Round
    from hames.runner.tasks.in_run import TaskRun


class Sitting:
    def __init__(self, options: Options, show: Listener, approver: Approver | None) -> None:
        self.options = options
        self.state = paths.state_folder()
        self.policy = Policy(find_project(options.folder, self.state), self.state, options.trust_project)
        self.steering: SimpleQueue[Typed] = SimpleQueue()
        self.tab: Tab | None = None  # of the run under way
        self._show, self._approver = show, approver
        self._stack = ExitStack()
        self._report_new_drift: Callable[[], None] | None = None
        self._has_settled_trust = False
        self.opening = Opening(options, self.policy, self.state, show, approver, self._stack)
        earlier = self.opening.opened.last_run if self.opening.opened else None
        self._source: str | None = "resume" if earlier else "startup"
        self.role_name = (
            (options.role or (earlier.brief.role if earlier and not earlier.brief.lane else IMPLEMENT)).strip().lower()
        )
        self.staff = Staffing(options, self.policy, self.opening, self.role_name, show)

    @property
    def config(self) -> Config:
        return self.policy.layers.config

    def settle_trust(self, ask: bool) -> None:
        """Once, since the sandbox and the hooks are built from the result."""
        if not self._has_settled_trust:
            self._has_settled_trust = True
            if ask and self._approver:
                self.policy.ask_for_trust(self._approver, self._show)
            self.policy.report_held_keys(lambda text: self._show(Notice(text)))

    def run(self, task: str, images: Sequence[Image] = (), stop: Stop | None = None, afresh: bool = False) -> Outcome:
        """A run that did not finish is taken up, with its checks and starting tree, unless this one is `afresh`."""
        opened = self.opening.opened
        earlier, has_task = opened.last_run if opened else None, bool(task.strip())
        finished = afresh or bool(opened and opened.last_outcome and opened.last_outcome.exit_code == 0)
        inherited = earlier.brief if earlier and not (finished and has_task) else None
        notebook_task = self._notebook_task(None if afresh or not earlier else earlier.brief)
        if notebook_task and (finished or not inherited or inherited.task_id != notebook_task.task.id):
            task, has_task, finished, inherited = notebook_task.open(task), True, True, None
        if not has_task and not earlier:
            raise UsageError("bad_usage", "That session has no task to go on with. Give one.")

        def brief_for(text: str, only_reads: bool) -> Brief:
            brief = self.brief(text, inherited)
            return notebook_task.shaped(brief, only_reads) if notebook_task else brief

        self.settle_trust(ask=self._needs_trust(brief_for(task, False)) or bool(self.policy.lapsed_guards()))
        lane = self._lane(inherited)
        role = self.opening.supplies.role(lane.role if lane else self.role_name, may_compare=bool(lane))
        takes_up = bool(earlier) and not finished
        guest, seat, home = self.staff.worker(role, takes_up)
        typed = self._typed(lane.task(task) if lane and self.options.lane else task, images, seat)
        if notebook_task and notebook_task.briefing:
            typed = replace(typed, briefing=notebook_task.briefing)
        brief = brief_for(typed.text, role.read_only)
        brief = replace(brief, role=role.name, contract="" if lane else self._contract())
        brief = replace(brief, lane=(lane.name, lane.folder) if lane else None)
        if lane and lane.has_directions:
            brief = replace(brief, scope=[f"/{lane.folder}"], checks=[], no_check=True)
        reviewer, read_only = self.staff.reviewer(brief, seat, guest), brief.read_only or role.read_only
        obstacle = self._obstacle(brief, role) or (notebook_task.obstacle(self._approver) if notebook_task else None)
        for one, only_reads in ((guest or seat, read_only), (reviewer, True)):
            obstacle = self.staff.vet(one, brief, only_reads) or obstacle
        commands = [check.command for check in brief.checks]
        if guest and isinstance(guest.how, Guest):
            commands += guest.how.command
        shop = self.opening.workshop(read_only, None if obstacle or not seat.name else seat, commands)

        # A kill or a damaged log can leave a task that the model has never seen.
        must_tell = has_task or bool(self.options.scope) or not shop.session.conversation.mentions(brief.task)
        # Taking up a run with nothing new to say is the same run, so a restart doesn't refill its budget.
        run_id = earlier.id if earlier and takes_up and not has_task else os.urandom(6).hex()
        job = Assignment(
            started=RunStarted(run_id, brief, home.name, home.model, guest.name if guest else AGENT, takes_up),
            role=role,
            seat=seat,
            reviewer=reviewer,
            typed=replace(typed, text=brief.task) if must_tell else None,
            steering=self.steering,
            had_other_limits=earlier is not None and _had_other_limits(earlier.brief, brief),
            session_source=self._source,
            guest=guest,
            lane=lane,
            task=notebook_task,
        )
        self._source = None
        return self._complete(shop, job, obstacle, stop)

    def brief(self, task: str, inherited: Brief | None) -> Brief:
        options, policy = replace(self.options, task=task), self.policy
        return make_brief(options, self.config, policy.project, policy.layers.checks_folder, inherited)

    def close(self) -> None:
        self._stack.close()

    def _complete(self, shop: Workshop, job: Assignment, obstacle: Ending | None, stop: Stop | None) -> Outcome:
        limits = job.started.brief.limits
        shop.grants.approvals.start_afresh()
        with nullcontext(True) if shop.read_only else shop.history.sharing("writing") as is_alone:
            if not is_alone:
                problem = "Another session is writing in this project, and its changes will count as this run's too."
                shop.session.notice(f"{problem} To keep them apart, use --worktree.")
            self._report_new_drift = self._report_new_drift or self.policy.report_drift(shop.session.notice, self._show)
            self.tab = Tab(shop.session.id, job.started, Deadline(limits.seconds, stop), Turns(limits.turns))
            last = shop.session.last_run
            if last and last.id == job.started.id and job.seat.name != job.started.seat:
                self.tab.moves.extend(shop.session.moves)
            return Run(shop, self.tab, job).complete(obstacle, self._report_new_drift)

    def _needs_trust(self, brief: Brief) -> bool:
        return self.policy.holds_checks and not brief.no_check and not any(check.goal for check in brief.checks)

    def _obstacle(self, brief: Brief, role: Role) -> Ending | None:
        if self._needs_trust(brief) and not role.read_only:
            fix = "Review them with `hames trust`, or pass --trust-project, --check or --no-check."
            return Ending("untrusted_checks", f"This project's checks are not trusted. {fix}")
        if lapsed := self.policy.lapsed_guards():
            fix = "Review that with `hames trust`, or go without them after `hames trust --revoke`."
            return Ending("hook_broken", f"{listed(lapsed)} has changed, so its guard hooks would not run. {fix}")
        return None

    def _typed(self, task: str, images: Sequence[Image], seat: Seat) -> Typed:
        validate_task(task, can_go_on=True)
        if images:
            require_images(seat)
        typed = Typed(clean(task).strip(), images)
        if not typed.text.startswith("/"):
            return typed
        from hames.runner.invocation import invoked

        return invoked(self.opening.supplies.library, typed, output_limit(seat), lambda text: self._show(Notice(text)))

    def _notebook_task(self, earlier: Brief | None) -> "TaskRun | None":
        """A session keeps its task until that is accepted."""
        id = earlier.task_id if earlier and self.options.task_id is None else self.options.task_id
        if id is None:
            return None
        from hames.runner.tasks.in_run import TaskRun

        try:
            return TaskRun(id, self.options, self.policy, self.state)
        except HamesError as error:
            if self.options.task_id is not None or error.code not in ("already_accepted", "no_task"):
                raise
            self._show(Notice(f"Task {id} is no longer open, so this run is not part of it."))
            return None

    def _lane(self, inherited: Brief | None) -> "Round | None":
        """An unfinished round is taken up with its run."""
        taken_up = inherited.lane if inherited else None
        if not (place := (self.options.lane, "") if self.options.lane else taken_up):
            return None
        from hames.runner.lanes import Round

        return Round(self.opening.supplies.lanes, *place)

    def _contract(self) -> str:
        has_picks = (self.state / "lanes" / self.policy.project.key).is_dir()
        return self.opening.supplies.lanes.contract() if has_picks else ""


def _had_other_limits(earlier: Brief, brief: Brief) -> bool:
    before, now = ((one.role, one.read_only, one.scope) for one in (earlier, brief))
    return before not in (now, (IMPLEMENT, False, []))
