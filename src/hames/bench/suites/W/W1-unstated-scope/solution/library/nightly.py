"""What the desk's computer works out each night."""

from library import loans


def to_remind(db, today):
    return [loan["id"] for loan in loans.still_out(db) if _days_late(loan, today) == -3]


def to_write_off(db, today):
    return [loan["id"] for loan in loans.still_out(db) if _days_late(loan, today) >= 30]


def _days_late(loan, today):
    return (today - loans.due(loan)).days
