from datetime import timedelta

from billing import PERIODS
from months import add_months


def paid_until(joined, plan, today):
    """The last day of access for a member who cancels today: the eve of the first charge after today."""
    due, months = joined, 0
    while due <= today:
        months += PERIODS[plan]
        due = add_months(joined, months)
    return due - timedelta(days=1)
