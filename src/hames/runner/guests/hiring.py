"""Which guest, and in which way. What can't work is refused here, before anything starts."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hames.core.brief import Limits
from hames.core.errors import HamesError, UsageError
from hames.core.outcome import Ending
from hames.core.role import AGENT
from hames.core.seat import Seat, Wire
from hames.core.text import one_line, suggestion
from hames.guests.install import find_program
from hames.guests.recipe import Recipe, read_recipe, recipe_files
from hames.ledger.meter import require_price
from hames.ledger.prices import context_of
from hames.plugins import Guest


class Hired(Struct, frozen=True):
    """With a recipe and no seat, it is on its own login."""

    name: str
    how: Recipe | Guest
    seat: Seat | None = None

    @property
    def as_seat(self) -> Seat:
        """What the rest of a run sizes things by. A guest has its own prompts, and is given text alone."""
        return replace(self.seat, guided=False, images=False) if self.seat else Seat(name="", model=self.name)

    def require_fit(self, limits: Limits, read_only: bool, sandbox: str, state: Path) -> None:
        login = self.how.login if isinstance(self.how, Recipe) else None
        if self.seat:
            require_sandbox(self.name, sandbox)
            if limits.has_budget:
                require_price(self.seat, state)
        elif (limits.has_cap and not (login and login.importer)) or (limits.has_budget and not login):
            fix = " Give it a --seat." if isinstance(self.how, Recipe) else ""
            raise UsageError(
                "unpriced_seat", f"A dollar limit can't be held: hames can't see what {self.name} spends.{fix}"
            )
        elif read_only and login and login.read_only_options is None:
            raise UsageError("bad_usage", f"On its own login, {self.name} can't be kept from writing. Give it a seat.")

    def obstacle(self, project: Path, state: Path) -> Ending | None:
        if not isinstance(self.how, Recipe):
            return None
        try:
            find_program(self.name, self.how, project)
        except Ending as missing:
            return missing
        return self.lack_of_room(state)

    def moved_to(self, seat: Seat, state: Path) -> "Hired":
        """Raises what stands in its way."""
        assert isinstance(self.how, Recipe)
        wire_for(self.name, self.how, seat)
        moved = replace(self, seat=seat)
        if lack := moved.lack_of_room(state):
            raise lack
        return moved

    def lack_of_room(self, state: Path) -> Ending | None:
        least = self.how.seat.least_context if isinstance(self.how, Recipe) and self.how.seat else None
        if self.seat and least and (context := context_of(self.seat, state)) and context < least:
            problem = f"{self.name} needs a context of {least:,} tokens, and seat '{self.seat.name}' holds {context:,}."
            return Ending("seat_too_small", f"{problem} Raise the seat's context, or choose another.")
        return None


def hire(name: str, seat: Seat | None, from_plugins: dict[str, Guest]) -> Hired:
    if name in from_plugins:
        return Hired(name, from_plugins[name])
    name = name.strip().lower()
    recipe = recipe_of(name, from_plugins)
    if seat:
        wire_for(name, recipe, seat)
    elif not recipe.login:
        raise UsageError("bad_usage", f"{name} has no login of its own. Give it a seat: --seat NAME")
    return Hired(name, recipe, seat)


def recipe_of(name: str, others: Iterable[str] = ()) -> Recipe:
    if name not in (files := recipe_files()):
        hint = suggestion(name, [AGENT, *files, *others])
        raise UsageError("unknown_agent", f"There is no agent '{one_line(name, 40)}'.{hint}")
    return read_recipe(files[name])


def guests_on_offer(project: Path) -> dict[str, str]:
    """Each that has a recipe, with where it is installed or why it can't be used."""
    found = {}
    for name, files in recipe_files().items():
        try:
            found[name] = find_program(name, read_recipe(files), project)
        except Ending:
            found[name] = "not installed"
        except HamesError as error:
            found[name] = error.message
    return found


def wire_for(name: str, recipe: Recipe, seat: Seat) -> Wire:
    """The seat's own, if the guest speaks it."""
    if not recipe.seat:
        raise UsageError(
            "bad_usage", f"The recipe of {name} has no [seat] table. Run it with no seat, on its own login."
        )
    if wire := next((wire for wire in seat.offered_wires if wire in recipe.seat.wires), None):
        return wire
    needs, offers = " or ".join(recipe.seat.wires), " and ".join(seat.offered_wires) or seat.wire
    problem = f"{name} speaks the {needs} wire, and seat '{seat.name}' offers {offers}. The gateway doesn't translate."
    fix = f'Choose another seat or, if its server does offer that, list it: wires = ["{next(iter(recipe.seat.wires))}"]'
    raise UsageError("wire_mismatch", f"{problem} {fix}")


def require_sandbox(name: str, backend: str) -> None:
    if backend == "none":
        fix = "Turn the sandbox on, or run it with no seat, on its own login."
        raise UsageError("no_sandbox", f"On a seat, {name}'s own approvals are off, so it needs the sandbox. {fix}")
