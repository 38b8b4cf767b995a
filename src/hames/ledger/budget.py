"""Dollar budgets. They are counted in the ledger, so they hold across processes and restarts."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from hames.core.brief import Limits
from hames.core.outcome import Ending
from hames.core.seat import Price
from hames.core.usage import Usage
from hames.ledger.rates import cost_of
from hames.ledger.store import Ledger

LEAST_USEFUL_OUTPUT = 256
OUTPUT_CAP_UNDER_BUDGET = 16_384  # for a seat with no cap of its own


class Allowance(Struct, frozen=True):
    """One budget as it stands. Reservations count as spent until they are settled."""

    name: str
    limit: float
    committed: float
    fix: str
    shared: bool

    @property
    def left(self) -> float:
        return max(0, self.limit - self.committed)

    def what_is_left(self) -> str:
        from hames.ledger.amounts import to_digits

        return f"{to_digits(self.left, 4)} of {self.name} {to_digits(self.limit, 6)} is left"


class Quote(Struct, frozen=True):
    """The dearest that a call can be: nothing read from the cache, and a reply that runs to its cap."""

    price: Price
    prompt_tokens: int
    max_output: int

    def cost(self, output: int | None = None) -> float:
        prompts = Usage(input=self.prompt_tokens), Usage(cache_write=self.prompt_tokens)
        reply = Usage(output=self.max_output if output is None else output)
        return max(cost_of(prompt + reply, self.price) for prompt in prompts)

    def within(self, allowance: Allowance) -> "Quote":
        """The same call with its output cap lowered to fit."""
        if self.cost() <= allowance.left:
            return self
        least = self.cost(min(self.max_output, LEAST_USEFUL_OUTPUT))
        if least > allowance.left:
            from hames.ledger.amounts import to_digits

            left = allowance.what_is_left()
            raise Ending("cost_limit", f"The next call could cost {to_digits(least, 4)}, and {left}. {allowance.fix}")
        return Quote(self.price, self.prompt_tokens, int((allowance.left - self.cost(0)) * 1e6 / self.price.output))


def tightest(limits: Limits, ledger: Ledger, run: str, task: str | None, now: datetime) -> Allowance:
    shared = shared_allowances(limits.day_usd, limits.month_usd, ledger, now).values()
    return min([*own_allowances(limits, ledger, run, task), *shared], key=lambda allowance: allowance.left)


def own_allowances(limits: Limits, ledger: Ledger, run: str, task: str | None) -> Iterator[Allowance]:
    if limits.usd is not None:
        fix = "Raise it with --max-usd."
        yield Allowance("this run's", limits.usd, ledger.committed_by_run(run), fix, shared=False)
    if limits.task_usd is not None and task:
        fix = "Raise budget.task_usd."
        yield Allowance("this task's", limits.task_usd, ledger.committed_by_task(task), fix, shared=True)


def shared_allowances(day: float | None, month: float | None, ledger: Ledger, now: datetime) -> dict[str, Allowance]:
    allowances = {}
    if day is not None:
        fix = "Raise budget.day_usd, or wait for midnight UTC."
        allowances["day"] = Allowance("today's", day, ledger.committed_in(f"{now:%Y-%m-%d}"), fix, shared=True)
    if month is not None:
        committed = ledger.committed_in(f"{now:%Y-%m}")
        allowances["month"] = Allowance("this month's", month, committed, "Raise budget.month_usd.", shared=True)
    return allowances
