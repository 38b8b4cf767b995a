"""How every report writes money, tokens and shares."""

from typing import TYPE_CHECKING

from hames.ledger.query import UNKNOWN

if TYPE_CHECKING:
    from hames.ledger.report import Row


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if amount == 0 or amount >= 0.1:
        return f"${amount:,.2f}"
    if 0 < amount < 1e-6:
        return to_digits(amount, 2)
    return f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"


def to_digits(amount: float, digits: int) -> str:
    """Dollars to this many significant digits, and never with an exponent."""
    from decimal import Decimal

    whole, point, cents = f"{Decimal(f'{amount:.{digits}g}'):f}".partition(".")
    return f"${whole}.{cents:0<2}" if point else f"${whole}"


def at_least(amount: float | None, left_out: int) -> str:
    return f"{dollars(amount)}+" if left_out and amount is not None else dollars(amount)


def row_cost(row: "Row") -> str:
    cost = at_least(row["cost_usd"], row["unpriced_requests"])
    return f"~{cost}" if row["subscription_usd"] else cost


def row_per_success(row: "Row") -> str:
    return at_least(row["usd_per_verified_success"], row["unpriced_in_runs"]) if row["verified_successes"] else UNKNOWN


def row_escalation(row: "Row") -> str:
    return at_least(row["escalation_usd"], row["unpriced_in_escalation"])


def row_prompt(row: "Row") -> str:
    return tokens(None if row["input"] is None else row["input"] + row["cache_read"] + row["cache_write"])


def tokens(number: int | None) -> str:
    if number is None:
        return UNKNOWN
    for unit, size in (("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if number >= size * 0.99995:
            return f"{number / size:,.1f}{unit}"
    return str(number)


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0%}"
