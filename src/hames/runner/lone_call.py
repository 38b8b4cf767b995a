"""One model call that is no part of a run. It has no tools, and is metered, budgeted and logged like any other."""

from contextlib import ExitStack, closing
from pathlib import Path

from hames.agent.caller import Caller
from hames.config.layers import Layers
from hames.config.paths import state_folder
from hames.config.seats import default_seat, working_seat
from hames.core.deadline import Deadline
from hames.core.events import Listener, Notice, Prefix, Reply, UserMessage
from hames.core.project import Project
from hames.core.role import AGENT
from hames.core.text import clean
from hames.core.usage import Totals
from hames.ledger.breaker import Breaker
from hames.ledger.store import Ledger
from hames.models.request import Request
from hames.runner.connecting import connect
from hames.runner.payer import Payer
from hames.sessions.session import Session


def ask_once(prefix: Prefix, text: str, seat_name: str | None, layers: Layers, folder: Path, show: Listener) -> Reply:
    config, state, project = layers.config, state_folder(), Project.around(folder)
    seat = working_seat(config, clean(seat_name) if seat_name is not None else default_seat(config)[0])
    payer = Payer(AGENT, prefix.role, project, state, config.budget, config.budget.run_usd)
    payer.vet(seat)
    with ExitStack() as stack:
        ledger = stack.enter_context(closing(Ledger(state)))
        session = stack.enter_context(closing(Session.create(state, project, show, "calls")))
        client = connect(seat, layers.plugins, session.secrets, lambda text: show(Notice(text)), stack)
        meter = payer.meter(ledger, session.id, client.seat, Totals())
        caller = Caller(client, meter, Breaker(ledger, client.seat), session, state, Deadline())
        session.record(prefix)
        session.record(UserMessage(text, "harness"))
        reply = caller.ask(Request(prefix, session.conversation.messages), quietly=True)
        session.record(reply)
        return reply
