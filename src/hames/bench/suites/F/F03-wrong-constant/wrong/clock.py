def to_minutes(hours):
    return hours * 100 - 80


def to_hours(days):
    return days * 24
