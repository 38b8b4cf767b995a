"""Opens a session's workshop. Everything in it is closed by the caller's stack."""

from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from hames.core.brief import Brief
from hames.core.events import Approver, Listener, Notice
from hames.core.project import Project
from hames.core.seat import Seat
from hames.core.secrets import Secrets
from hames.guard.rules import Rules
from hames.ledger.store import Ledger
from hames.models.client import Client
from hames.runner.options import Options
from hames.runner.policy import Policy
from hames.runner.workshop import Workshop
from hames.sessions.session import Session, find_log, latest_log
from hames.workspace import prune
from hames.workspace.approvals import Approvals
from hames.workspace.grants import Grants
from hames.workspace.history import History
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell
from hames.workspace.snapshots import Snapshots


class Opening:
    def __init__(self, options: Options, policy: Policy, state: Path, show: Listener, stack: ExitStack) -> None:
        self.resumed: Session | None = None
        self._options, self._policy, self._state, self._show, self._stack = options, policy, state, show, stack
        self._secrets = Secrets()
        self._clients: dict[str, Client] = {}
        if options.resuming:
            project = policy.project
            log = latest_log(state, project) if options.resume is None else find_log(state, project, options.resume)
            self.resumed = stack.enter_context(closing(Session.resume(log, show)))

    def workshop(self, brief: Brief, seat: Seat | None, approver: Approver | None) -> Workshop:
        """`seat` is connected first, since starting the embedded model can still be refused."""
        state, stack, config = self._state, self._stack, self._policy.layers.config
        project = self._worktree() if self._options.worktree else self._policy.project
        ledger = stack.enter_context(closing(Ledger(state)))
        snapshots, history = Snapshots(project, state), History(project, state)
        sandbox = self._sandbox(project, brief)
        if seat:
            self._connect(seat)
        if prune.is_due(history):
            prune.prune(history, snapshots, config.undo)
        stack.enter_context(history.sharing("in-use"))
        is_alone = brief.read_only or stack.enter_context(history.sharing("writing"))

        session = self.resumed or stack.enter_context(closing(Session.create(state, project, self._show)))
        session.secrets = self._secrets
        shell = stack.enter_context(closing(Shell(sandbox, session.outputs, session.notice)))
        for text in filter(None, [*(f"{problem}." for problem in sandbox.passed_over), sandbox.backend.caveat]):
            session.notice(text)
        if not is_alone:
            problem = "Another session is writing in this project, and its changes will count as this run's too."
            session.notice(f"{problem} To keep them apart, use --worktree.")
        approvals = Approvals(approver, session.record)
        rules = Rules(config.permissions, self._options.allow)

        def follow_config() -> None:
            if edited := self._policy.changed_config(session.notice):
                sandbox.grant(edited.sandbox, project.root)
                rules.tighten(edited.permissions)

        grants = Grants(sandbox, approvals, session.notice, follow_config)
        return Workshop(
            project, state, config, session, shell, snapshots, history, ledger, rules, grants, self._connect
        )

    def _sandbox(self, project: Project, brief: Brief) -> Sandbox:
        options, config, origin = self._options, self._policy.layers.config, self._policy.project
        config = replace(config, sandbox=replace(config.sandbox, backend=options.sandbox or config.sandbox.backend))
        sandbox = Sandbox(project, self._state, config, brief.read_only, self._secrets)
        self._stack.callback(sandbox.close)
        sandbox.grant(options.grants, origin.start)
        sandbox.reach_programs(check.command for check in brief.checks)
        if project != origin:
            from hames.workspace.scratch import python_path

            inherited, has_src = sandbox.environment.get("PYTHONPATH", ""), (project.root / "src").is_dir()
            sandbox.environment["PYTHONPATH"] = python_path(origin.root, project.root, inherited, has_src)
        return sandbox

    def _worktree(self) -> Project:
        from hames.workspace.worktree import Worktree

        worktree = Worktree(self._policy.project, self._state)
        self._stack.callback(worktree.remove_if_unused)
        if self._policy.baseline.exists:
            self._policy.baseline.copy_to(worktree.project)
        left = " Your uncommitted changes are not in it." * worktree.leaves_work_behind
        self._show(Notice(f"Working in {worktree.project.root}, on the new branch {worktree.branch}.{left}"))
        return worktree.project

    def _connect(self, seat: Seat) -> Client:
        if seat.name not in self._clients:
            if seat.provider == "local":
                from hames.models.local.server import embedded

                seat = self._stack.enter_context(embedded(seat, lambda text: self._show(Notice(text))))
            self._secrets.add(seat.api_key or "")
            for name, value in seat.headers.items():
                self._secrets.add_setting(name.replace("-", "_").replace("Authorization", "AUTH"), value.split(" ")[-1])
            self._clients[seat.name] = self._stack.enter_context(closing(Client(seat)))
        return self._clients[seat.name]
