"""One turn of a guest that has a recipe: from what it is told to its claim of done."""

import contextlib
import os
import uuid
from collections.abc import Mapping

from hames.agent.turns import Turns
from hames.core.events import GuestSession, Reply, TextDelta
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.text import one_line
from hames.guests.gateway.relay import Relay
from hames.guests.gateway.server import Gateway
from hames.guests.homes import folder_for, visiting
from hames.guests.install import find_program
from hames.guests.recipe import Pick, Recipe
from hames.ledger.breaker import Breaker
from hames.ledger.meter import Meter
from hames.ledger.prices import context_of
from hames.ledger.store import Ledger
from hames.runner.errands import taking_errands
from hames.runner.guests.launch import Launch, Watch
from hames.runner.guests.on_seat import enclosure, seat_values, write_settings
from hames.runner.guests.traffic import Traffic
from hames.runner.workshop import Tab, Workshop, make_account


class Visit:
    def __init__(
        self, shop: Workshop, tab: Tab, name: str, recipe: Recipe, seat: Seat | None, role: str, turns: Turns
    ) -> None:
        self.answer = ""
        self._shop, self._tab, self._session = shop, tab, shop.session
        self._name, self._recipe, self._seat, self._role, self._turns = name, recipe, seat, role, turns
        self._program = find_program(name, recipe, shop.project.root)
        self._folder = folder_for(shop.state, shop.session.id, name)
        self._home = self._folder / "home"
        has_its_log = not seat or self._home.exists()
        self.continues = bool(recipe.resume and shop.session.guest_session and has_its_log)
        earlier = shop.session.guest_session if self.continues else None
        self._its_session = earlier or str(uuid.uuid4())
        self._knows_session = self.continues or any("{session}" in word for word in recipe.start)

    def make(self, told: str) -> None:
        self._shop.shell.wait_until_ready()
        with visiting(self._folder, self._shop.project.start, self._recipe.leaves):
            if self._seat:
                self._on_seat(told, self._shop.connect(self._seat).seat)
            else:
                self._on_login(told)

    def _on_seat(self, told: str, seat: Seat) -> None:
        shop, tab, name, recipe = self._shop, self._tab, self._name, self._recipe
        assert recipe.seat
        breaker = Breaker(shop.ledger, seat)
        breaker.refuse_if_open()
        traffic = Traffic(self._session, name, seat, self._turns, breaker)
        account = make_account(shop, tab, name, seat, self._role)
        with contextlib.ExitStack() as stack:
            stack.callback(traffic.trajectory.close)
            stack.callback(traffic.log)
            ledger = stack.enter_context(contextlib.closing(Ledger(shop.state)))
            meter = Meter(ledger, account, seat, shop.state, tab.run.brief.limits, tab.totals)
            gateway = Gateway(Relay(seat, meter, traffic, shop.state))
            stack.enter_context(gateway.serving())
            sandbox = stack.enter_context(
                enclosure(shop.shell.sandbox, name, recipe, self._program, self._home, gateway.port)
            )
            values = self._values() | seat_values(name, recipe, seat, context_of(seat, shop.state), gateway, self._home)
            write_settings(recipe.seat, values)
            launch = Launch(name, recipe, self._program, sandbox, tab.deadline)
            try:
                self._run(
                    launch,
                    told,
                    recipe.seat.options,
                    recipe.seat.env,
                    values,
                    lambda: traffic.attend() or gateway.relay.is_busy,
                )
            except BaseException:
                gateway.relay.cut_off()
                traffic.obstacle()
                raise
        last = traffic.trajectory.last_reply
        self.answer = self._answer_of(launch) or (last.text.strip() if last else "")
        if obstacle := traffic.obstacle(launch.exit_code == 0 and launch.output.pick(recipe.error) is None):
            raise obstacle
        self._require_claim(launch, made_calls=bool(traffic.replies))
        if not last or last.calls:
            self._say_answer()

    def _on_login(self, told: str) -> None:
        from hames.runner.guests.on_login import Spending

        shop, login = self._shop, self._recipe.login
        assert login
        spending = Spending(shop, self._tab, self._name, login.importer, self._role, self._turns)
        options = login.read_only_options if shop.read_only and login.read_only_options else login.options
        with contextlib.closing(shop.shell.sandbox.twin(online=True, backend="none")) as unconfined:
            unconfined.environment = dict(os.environ) | unconfined.environment  # its login may be a variable
            launch = Launch(self._name, self._recipe, self._program, unconfined, self._tab.deadline)
            try:
                self._run(
                    launch,
                    told,
                    options,
                    login.env | (login.read_only_env if shop.read_only else {}),
                    self._values(),
                    lambda: spending.watch(self._session.guest_session),
                )
            finally:
                passed_limit = spending.settle(self._session.guest_session)
        self.answer = self._answer_of(launch)
        self._require_claim(launch, made_calls=True)
        self._tell_of_gaps(launch)
        self._say_answer()
        if passed_limit:
            raise passed_limit

    def _tell_of_gaps(self, launch: Launch) -> None:
        """On its own login, its output is all that we see of it."""
        name, recipe, output = self._name, self._recipe, launch.output
        if not self.answer:
            words = output.last_words() or "nothing"
            self._session.notice(f"{name} gave no answer where its recipe looks for one. It printed: {words}")
        if recipe.resume and not self._session.guest_session:
            self._session.notice(f"{name} gave no session id where its recipe looks, so its next turn starts afresh.")
        if not self._shop.read_only and (refused := output.pick(recipe.refused)):
            problem = f"{name}'s own permissions refused: {self._session.secrets.redact(one_line(refused, 300))}."
            self._session.notice(problem)
            fix = "Allow it in its own settings, or give it a --seat."
            self._tab.holds.append(Ending("permission_refused", f"{problem} {fix}"))

    def _values(self) -> dict[str, str]:
        return {"session": self._its_session, "folder": str(self._shop.project.start)}

    def _run(
        self,
        launch: Launch,
        told: str,
        options: list[str],
        env: Mapping[str, str],
        values: dict[str, str],
        watch: Watch,
    ) -> None:
        """A session that failed to go on is given up, so that the next turn can start afresh."""
        try:
            with taking_errands(self._shop, self._tab, launch.sandbox) as way_out:
                launch.run(told, self.continues, options, {**env, **way_out}, values, watch)
        finally:
            found = launch.output.pick(self._recipe.session)
            is_usable = launch.exit_code in (0, None) or bool(found)
            found = found or (self._its_session if self._knows_session and is_usable else "")
            if found != (self._session.guest_session or "") and not found.startswith("-"):
                self._session.record(GuestSession(one_line(found, 200)))

    def _answer_of(self, launch: Launch) -> str:
        pick = self._recipe.answer
        return (launch.output.stdout if pick == Pick() else launch.output.pick(pick) or "").strip()

    def _say_answer(self) -> None:
        self._session.show(TextDelta(self.answer))
        self._session.record(Reply(self.answer, [], "end", "guest", self._name))

    def _require_claim(self, launch: Launch, made_calls: bool) -> None:
        error = launch.output.pick(self._recipe.error)
        if launch.exit_code == 0 and error is None and made_calls:
            return
        if launch.exit_code:
            how = f"exited {launch.exit_code}"
        elif made_calls:
            how = "failed"
        else:
            how = "called no model"
        words = one_line(error or "", 400) or launch.output.last_words() or "it gave no reason"
        raise Ending("guest_failed", f"{self._name} {how}: {words}")
