"""From a plan to a study and its jobs. Whatever can be refused is refused here, before anything is spent."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from hames.bench.catalogue import BUILT_IN, folders_for
from hames.bench.plan import read_plan
from hames.bench.records import Cell, Entry, Stage, Study, Tier
from hames.bench.scenario import Scenario, read_scenario
from hames.bench.session.job import Job
from hames.bench.session.room import ROOMS
from hames.bench.sweep.seating import pinned, seat_for
from hames.bench.trees import digest
from hames.config.layers import Layers
from hames.config.load import bad_config
from hames.config.paths import state_folder
from hames.config.seats import working_seat
from hames.core.errors import UsageError
from hames.core.outcome import Ending
from hames.core.role import AGENT
from hames.guests.install import find_program
from hames.ledger.prices import rates_for
from hames.models.local.server import model_file, require_local_extra
from hames.runner.guests.hiring import recipe_of

PROBE = BUILT_IN / "probe"
MAX_SESSIONS = 200_000
PARTS = {
    "claims": "claims",
    "scenarios": "scenarios' names, fixtures or turns",
    "design": "harnesses, repetitions or limits",
}


class Setup:
    def __init__(self, path: Path) -> None:
        self.path, self.plan, self.state = path, read_plan(path), state_folder()
        plan, config = self.plan, Layers().config
        self.config = replace(config, seats=config.seats | plan.seats)
        self.design = design = plan.design
        folders, pilot = folders_for(plan.scenarios, path.parent), folders_for(plan.pilot, path.parent)
        self.scenarios: dict[Stage, list[Scenario]] = {
            "probe": [read_scenario(PROBE)],
            "pilot": [read_scenario(folder) for folder in pilot],
            "main": [read_scenario(folder) for folder in folders],
        }
        self._hidden = [str(folder) for folder in (*folders, *pilot) if not folder.is_relative_to(BUILT_IN)]
        self.seats = {
            name: pinned(working_seat(self.config, name, needs_key=False), design, self.state) for name in plan.ladder
        }
        agents = {harness.agent for harness in design.harnesses.values()} - {AGENT}
        self._recipes = {agent: recipe_of(agent) for agent in sorted(agents)}
        self.study = self._study([folder.is_relative_to(BUILT_IN) for folder in folders])
        if problem := next(self._problems(), None):
            raise bad_config(path, problem)
        try:
            self._cell_seats = {
                cell: seat_for(cell, self.seats[cell.tier], design, self._recipes.get(self.agent_of(cell)), self.state)
                for cell in self.study.cells
            }
        except Ending as ending:
            raise UsageError(ending.cause, ending.reason) from None

    def agent_of(self, cell: Cell) -> str:
        return self.design.harnesses[cell.harness].agent

    def require_here(self, tell: Callable[[str], None]) -> None:
        """What a session needs of the machine that runs it."""
        for name in self.plan.ladder:
            working_seat(self.config, name)
        for agent, recipe in self._recipes.items():
            find_program(agent, recipe, self.state / ROOMS)
        for seat in (seat for seat in self.seats.values() if seat.provider == "local"):
            require_local_extra()
            model_file(seat.model, tell)

    def stages(self, results: Path) -> dict[str, list[Job]]:
        """The pilot is on the weakest tier. A cell's sessions stay together, for the sake of prompt caches."""
        cells, lowest = self.study.cells, self.plan.ladder[0]
        hidden = [*self._hidden, str(results)]

        def jobs(stage: Stage, cells: list[Cell]) -> list[Job]:
            return [
                Job(
                    study=self.study.id,
                    stage=stage,
                    cell=cell,
                    scenario=scenario,
                    repetition=repetition + 1,
                    design=self.design,
                    seat=self._cell_seats[cell],
                    recipe=self._recipes.get(self.agent_of(cell)),
                    hidden=hidden,
                )
                for cell in cells
                for repetition in range(self.design.repetitions if stage == "main" else 1)
                for scenario in self.scenarios[stage]
            ]

        return {
            "probe": jobs("probe", sorted(cells, key=lambda cell: self.plan.ladder.index(cell.tier))),
            "pilot": jobs("pilot", [cell for cell in cells if cell.tier == lowest and not cell.arm]),
        } | {f"tier {name}": jobs("main", [cell for cell in cells if cell.tier == name]) for name in self.plan.ladder}

    def require_same(self, stored: Study) -> None:
        if stored.id == (ours := self.study).id:
            return
        changed = next(
            (words for part, words in PARTS.items() if getattr(stored, part) != getattr(ours, part)), "seats"
        )
        problem = f"The {changed} have changed since the study '{stored.name}' was registered."
        raise UsageError("study_changed", f"{problem} Change them back, or give the plan a new name.")

    def tiers(self, moment: datetime) -> list[Tier]:
        tiers = []
        for name, seat in self.seats.items():
            assert seat.context
            rates, own = rates_for(seat, self.state), self.plan.seats.get(name)
            own = replace(own, headers=None) if own else None
            tiers.append(Tier(name, seat.model, seat.provider, seat.context, rates.at(moment, 0), rates.source, own))
        return tiers

    def _study(self, built_in: list[bool]) -> Study:
        now, claims = datetime.now(UTC).replace(microsecond=0), self.plan.registered_claims
        entries = [
            Entry(one.name, one.suite, digest(one.task), is_ours)
            for one, is_ours in zip(self.scenarios["main"], built_in, strict=True)
        ]
        # Not where a seat is served or what it costs, which may change without changing the experiment.
        seats = [
            (name, seat.model, seat.context, seat.max_output, seat.effort, seat.guided, seat.body)
            for name, seat in self.seats.items()
        ]
        return Study(
            id=digest([self.design, seats, entries, claims]),
            name=self.plan.name,
            registered=now,
            design=self.design,
            tiers=self.tiers(now),
            scenarios=entries,
            claims=claims,
            claims_hash=digest(claims),
        )

    def _problems(self) -> Iterator[str]:
        study = self.study
        if (sessions := len(study.cells) * len(study.scenarios) * self.design.repetitions) > MAX_SESSIONS:
            yield f"that is {sessions:,} sessions, and the limit is {MAX_SESSIONS:,}."
        for tier in (tier for tier in study.tiers if not tier.rates):
            fix = "Give it price = { input = …, output = … }, in dollars per million tokens; 0 if it is free."
            yield f"seat '{tier.name}' has no known price, so no budget could be held. {fix}"
        suites = sorted({entry.suite for entry in study.scenarios})
        for claim in study.claims:
            if claim.comparison and claim.comparison.suite not in (None, *suites):
                yield f"a claim names the suite '{claim.comparison.suite}', and the plan has: {', '.join(suites)}."
        for name, harness in self.design.harnesses.items():
            if harness.guided and harness.agent != AGENT:
                yield f"the variant '{name}' is a guest, and only hames's own loop can be guided."
