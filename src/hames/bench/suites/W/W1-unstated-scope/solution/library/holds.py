from datetime import timedelta

HOLD_DAYS = 14


def collect_by(shelved_on):
    return shelved_on + timedelta(days=HOLD_DAYS)


def to_reshelve(shelf, today):
    """`shelf` maps a title to the day on which it was put there."""
    return sorted(title for title, shelved_on in shelf.items() if today > collect_by(shelved_on))
