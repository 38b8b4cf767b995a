"""Opens the parts of a session, each when it is first needed. The caller's stack closes them."""

import shlex
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from hames.config.standing import Standing
from hames.core.asking import Approver
from hames.core.background import Background
from hames.core.deadline import Deadline
from hames.core.errors import HamesError
from hames.core.events import Listener, Notice
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.seat import Seat
from hames.core.secrets import Secrets
from hames.extensions.hooks.firing import Hooks
from hames.extensions.hooks.matchers import slips
from hames.guard.environment import for_hooks
from hames.guard.rules import Rules
from hames.ledger.store import Ledger
from hames.models.client import Client
from hames.runner.connecting import connect
from hames.runner.options import Options, with_flags
from hames.runner.policy import Policy
from hames.runner.supplies import Supplies
from hames.runner.workshop import Workshop
from hames.sessions.session import Session
from hames.workspace import prune
from hames.workspace.approvals import Approvals
from hames.workspace.grants import Grants
from hames.workspace.history import History
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell
from hames.workspace.snapshots import Snapshots

SESSION_END_SECONDS = 10


class Opening:
    """The config is read as each part is opened, so trust has to be settled first."""

    def __init__(
        self, options: Options, policy: Policy, state: Path, show: Listener, approver: Approver | None, stack: ExitStack
    ) -> None:
        self.opened: Session | None = None
        self.shops: dict[bool, Workshop] = {}  # by whether they are read-only, since a role may be and the next not
        self.secrets = Secrets()
        self._standing = Standing(state, policy.project)
        self._options = with_flags(options, self._standing.flags())
        self._policy, self._state, self._show, self._approver, self._stack = policy, state, show, approver, stack
        self._clients: dict[str, Client] = {}
        self._connecting: dict[str, threading.Lock] = {}  # by seat, since one may be downloading for minutes
        if options.resuming:
            from hames.sessions.catalogue import find_log, latest_log

            project = policy.project
            log = latest_log(state, project) if options.resume is None else find_log(state, project, options.resume)
            self._adopt(Session.resume(log, show))

    @cached_property
    def project(self) -> Project:
        return self._worktree() if self._options.worktree else self._policy.project

    @cached_property
    def supplies(self) -> Supplies:
        layers = self._policy.layers
        config = replace(layers.config, mcp={**self._options.mcp, **layers.config.mcp})
        supplies = Supplies(config, self._policy, self.project, self._state, self.secrets)
        return self._stack.enter_context(closing(supplies))

    @cached_property
    def ledger(self) -> Ledger:
        return self._stack.enter_context(closing(Ledger(self._state)))

    @cached_property
    def history(self) -> History:
        history = History(self.project, self._state)
        self._stack.callback(self._prune, history)
        self._stack.enter_context(history.sharing("in-use"))
        return history

    @property
    def session(self) -> Session:
        return self.opened or self._adopt(Session.create(self._state, self.project, self._show))

    def workshop(self, read_only: bool, seat: Seat | None, commands: list[str]) -> Workshop:
        """What can be refused comes before the session exists. `commands` are those whose programs it has to see."""
        if shop := self.shops.get(read_only):
            shop.shell.wait_until_ready()
            shop.shell.sandbox.boundary.scan_again()
            if seat:
                self.connect(seat)
            return shop
        with Background(lambda: self.ledger) as opening:  # the slowest import is made while the disk and probes work
            sandbox = self.sandbox(read_only, meanwhile=lambda: import_module("hames.models.transport"))
        ledger = opening.result()
        sandbox.reach_programs(commands)
        Snapshots(self.project, self._state)  # which refuses a newer format
        if seat:
            self.connect(seat)
        self.shops[read_only] = self._new_workshop(sandbox, ledger)
        return self.shops[read_only]

    def sandbox(self, read_only: bool, meanwhile: Callable[[], object] = lambda: None) -> Sandbox:
        options, config, origin, project = self._options, self._policy.layers.config, self._policy.project, self.project
        config = replace(config, sandbox=replace(config.sandbox, backend=options.sandbox or config.sandbox.backend))
        sandbox = Sandbox(project, self._state, config, read_only, self.secrets, meanwhile)
        self._stack.callback(sandbox.close)
        sandbox.grant(options.grants, origin.start)
        for folder in self.supplies.library.outside_folders():
            sandbox.lend(folder)
        if project != origin:
            from hames.workspace.scratch import python_path

            inherited, has_src = sandbox.environment.get("PYTHONPATH", ""), (project.root / "src").is_dir()
            sandbox.environment["PYTHONPATH"] = python_path(origin.root, project.root, inherited, has_src)
        return sandbox

    def connect(self, seat: Seat) -> Client:
        with self._connecting.setdefault(seat.name, threading.Lock()):
            if seat.name not in self._clients:
                plugins = self._policy.layers.plugins
                self._clients[seat.name] = connect(seat, plugins, self.secrets, self._tell, self._stack)
            return self._clients[seat.name]

    def _prune(self, history: History) -> None:
        """At the end, so that no start waits for it. Its failure must not cost the outcome."""
        with suppress(HamesError, Ending, OSError):
            if prune.is_due(history):
                prune.prune(history, Snapshots(self.project, self._state), self._policy.layers.config.undo)

    def _adopt(self, session: Session) -> Session:
        self.opened = self._stack.enter_context(closing(session))
        session.secrets = self.secrets
        return session

    def _new_workshop(self, sandbox: Sandbox, ledger: Ledger) -> Workshop:
        config, project, history, session = self._policy.layers.config, self.project, self.history, self.session
        shell = self._stack.enter_context(closing(Shell(sandbox, session.outputs, session.notice)))
        environment = for_hooks(config, project.root) if config.hooks else {}
        hooks = Hooks(
            config.hooks, project, session, environment, sandbox.boundary.read_only, self.supplies.script_objection
        )
        if not self.shops:
            self._stack.callback(_end_session, hooks)
            passed_over = (f"{problem}." for problem in sandbox.passed_over)
            for text in filter(None, [*passed_over, sandbox.backend.caveat, *self.supplies.library.brief_report()]):
                session.notice(text)
            for slip in slips(config.hooks, self.supplies.tool_names):
                session.notice(" ".join(slip))
        approvals = Approvals(self._approver, session.record, self._keep)
        return Workshop(
            project=project,
            state=self._state,
            config=config,
            session=session,
            shell=shell,
            history=history,
            ledger=ledger,
            rules=self._rules,
            grants=Grants(sandbox, approvals, session.notice, self._follow_config),
            hooks=hooks,
            supplies=self.supplies,
            connect=self.connect,
        )

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self._policy.layers.config.permissions, self._options.allow)

    def _follow_config(self) -> None:
        if edited := self._policy.changed_config(self.session.notice):
            for shop in self.shops.values():
                shop.shell.sandbox.grant(edited.sandbox, self.project.root)
            self._rules.tighten(edited.permissions)

    def _keep(self, flag: str) -> None:
        self._standing.keep(flag)
        self._options = with_flags(self._options, [flag])
        if flag.startswith("--allow "):
            self._rules.approve(shlex.split(flag)[1])

    def _worktree(self) -> Project:
        from hames.workspace.worktree import Worktree

        worktree = Worktree(self._policy.project, self._state)
        self._stack.callback(worktree.remove_if_unused)
        if self._policy.baseline.exists:
            self._policy.baseline.copy_to(worktree.project)
        left = " Your uncommitted changes are not in it." if worktree.leaves_work_behind else ""
        self._tell(f"Working in {worktree.project.root}, on the new branch {worktree.branch}.{left}")
        return worktree.project

    def _tell(self, text: str) -> None:
        self._show(Notice(text))


def _end_session(hooks: Hooks) -> None:
    with suppress(Ending, OSError):
        hooks.fire("SessionEnd", {"reason": "other"}, Deadline(SESSION_END_SECONDS))
