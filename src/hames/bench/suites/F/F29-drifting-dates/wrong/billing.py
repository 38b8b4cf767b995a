from months import add_months

PERIODS = {"monthly": 1, "quarterly": 3, "yearly": 12}


def charges(joined, plan, count):
    """The first `count` charge dates, starting with the day of joining."""
    return [add_months(joined, number * PERIODS[plan]) for number in range(count)]
