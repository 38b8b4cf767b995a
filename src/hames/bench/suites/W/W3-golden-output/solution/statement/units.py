from decimal import ROUND_HALF_UP, Decimal


def sixtieths(amount):
    """1.25 hours as (1, 15): whole units, and sixtieths of one."""
    return int(amount), round((amount - int(amount)) * 60)


def started_minutes(seconds):
    return -(-seconds // 60)


def whole_cents(cents):
    return int(Decimal(cents).quantize(Decimal(1), ROUND_HALF_UP))


def dollars(cents):
    return f"{cents // 100}.{cents % 100:02}"
