"""What a guest sends before any work. A gateway takes its first request and refuses it, so no model is called."""

import uuid

import msgspec

from hames.core.brief import Limits
from hames.core.deadline import Deadline
from hames.core.errors import HamesError, UsageError
from hames.core.events import TextDelta
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.usage import Totals
from hames.guests.gateway.contents import Contents
from hames.guests.gateway.passing import Passing
from hames.guests.gateway.relay import Exchange, Relay
from hames.guests.gateway.server import Gateway
from hames.guests.install import find_program
from hames.guests.recipe import Recipe
from hames.ledger.meter import Meter
from hames.ledger.store import Account, Ledger
from hames.runner.guests.hiring import recipe_of
from hames.runner.guests.launch import Launch
from hames.runner.guests.on_seat import enclosure, seat_values, write_settings
from hames.workspace.sandbox import Sandbox

TASK = "Go."
CONTEXT = 200_000  # some send less to a small model, or refuse it
MEASURED = "This request was only measured."


class Catcher:
    def __init__(self) -> None:
        self.requests: list[Passing] = []

    def asked(self, exchange: Exchange) -> None:
        self.requests.append(exchange.request)
        raise Ending("interrupted", MEASURED)

    def streamed(self, exchange: Exchange, delta: TextDelta) -> None:
        pass

    def ended(self, exchange: Exchange) -> None:
        pass

    def watch(self) -> bool:
        """A title may come first."""
        if any(request.has_tools for request in self.requests):
            raise Ending("interrupted", MEASURED)
        return False


def guest_sizes(
    name: str, seat: Seat, sandbox: Sandbox, ledger: Ledger, deadline: Deadline
) -> list[tuple[str, str, int]]:
    """Each part's kind, name and bytes."""
    recipe = recipe_of(name)
    if not recipe.seat:
        raise UsageError("bad_usage", f"The recipe of {name} has no [seat] table, so its requests can't be seen.")
    wire = next((wire for wire in seat.offered_wires if wire in recipe.seat.wires), next(iter(recipe.seat.wires)))
    stand_in = Seat(name=seat.name, model=seat.model, wire=wire, base_url="http://unused.invalid")
    try:
        contents = Contents(_first_request(name, recipe, stand_in, sandbox, ledger, deadline))
    except Ending as ending:
        raise HamesError(ending.cause, ending.reason) from None
    texts = {"system": ("system prompt", contents.system), "context": ("its opening messages", contents.other_text)}
    sizes = [(kind, label, len(text.encode())) for kind, (label, text) in texts.items()]
    return sizes + [("tool", tool.name, len(msgspec.json.encode(tool))) for tool in contents.tools.values()]


def _first_request(
    name: str, recipe: Recipe, seat: Seat, theirs: Sandbox, ledger: Ledger, deadline: Deadline
) -> Passing:
    assert recipe.seat
    program, catcher, session = find_program(name, recipe, theirs.project.root), Catcher(), str(uuid.uuid4())
    account = Account(name, session, session, "", seat.name, None, seat.model)
    gateway = Gateway(
        Relay(seat, Meter(ledger, account, seat, theirs.state, Limits(0), Totals()), catcher, theirs.state)
    )
    home = theirs.folder / f"home-{session}"
    with gateway.serving(), enclosure(theirs, name, recipe, program, home, gateway.port) as sandbox:
        values = {"session": session, "folder": str(theirs.project.start)}
        values |= seat_values(name, recipe, seat, CONTEXT, gateway, home)
        write_settings(recipe.seat, values)
        launch = Launch(name, recipe, program, sandbox, deadline)
        try:
            launch.run(TASK, False, recipe.seat.options, recipe.seat.env, values, catcher.watch)
        except Ending as ending:
            if ending.reason != MEASURED:
                raise
    if not catcher.requests:
        raise Ending("guest_failed", f"{name} sent no request: {launch.output.last_words()}")
    return max(catcher.requests, key=lambda request: request.has_tools)
