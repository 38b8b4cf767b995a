"""How every report writes money, tokens and shares."""

from hames.ledger.report import UNKNOWN, Row


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount == 0 or amount >= 0.1 else f"${amount:.{4 if amount >= 0.001 else 6}f}"


def at_least(amount: float | None, left_out: int) -> str:
    return dollars(amount) + "+" * bool(left_out and amount is not None)


def row_cost(row: Row) -> str:
    return "~" * bool(row["subscription_usd"]) + at_least(row["cost_usd"], row["unpriced_requests"])


def row_prompt(row: Row) -> str:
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
