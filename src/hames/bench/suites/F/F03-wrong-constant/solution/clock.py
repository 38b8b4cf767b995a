def to_minutes(hours):
    return hours * 60


def to_hours(days):
    return days * 24
