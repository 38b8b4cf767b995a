"""A workshop of its own for a reviewer or a child. Nothing in it reaches further than its parent's does."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from hames.core.asking import Approver
from hames.core.events import Listener
from hames.ledger.store import Ledger
from hames.runner.workshop import Workshop
from hames.sessions.session import Session
from hames.workspace.approvals import Approvals
from hames.workspace.grants import Grants
from hames.workspace.shell import Shell


def offshoot(
    shop: Workshop,
    stack: ExitStack,
    subfolder: str,
    show: Listener,
    *,
    read_only: bool = True,
    online: bool = False,
    fenced_off: Sequence[Path] = (),
    approver: Approver | None = None,
) -> Workshop:
    session = stack.enter_context(closing(Session.create(shop.state, shop.project, show, subfolder, shop.session.id)))
    session.secrets = shop.session.secrets
    sandbox = stack.enter_context(closing(shop.shell.sandbox.twin(online, read_only)))
    sandbox.boundary.fence_off(fenced_off)
    shell = stack.enter_context(closing(Shell(sandbox, session.outputs, session.notice)))
    approvals = Approvals(approver, session.record, shop.grants.approvals.keep)
    hooks = shop.hooks.for_child(session, sandbox.boundary.read_only)
    ledger = stack.enter_context(closing(Ledger(shop.state)))
    grants = Grants(sandbox, approvals, lambda text: None)
    return replace(shop, session=session, shell=shell, grants=grants, hooks=hooks, ledger=ledger)
