"""Who has run furthest, and fastest."""

from collections import Counter


def on_route(runs, route):
    return [run for run in runs if run.route.lower() == route.lower()]


def best_run(runs, route):
    """None if nobody has run it."""
    return min(on_route(runs, route), key=lambda run: run.seconds, default=None)


def totals(runs):
    metres = Counter()
    for run in runs:
        metres[run.runner] += run.metres
    return metres.most_common()
