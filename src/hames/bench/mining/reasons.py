"""Why a commit makes no scenario. The codes are stored, and printed with --json."""

REASONS = {
    "merge": "a merge",
    "no_parent": "no parent: a first commit, or the edge of a shallow clone",
    "no_tests": "adds or changes no test",
    "only_tests": "changes nothing but tests",
    "submodule": "changes a submodule",
    "too_large": "over a limit of size",
    "unreadable": "its files are missing from this clone, or can't be written here",
    "fails_after": "its tests fail on the commit itself",
    "passes_before": "its tests pass without the rest of the change",
    "timed_out": "its tests ran out of time",
    "flaky": "its tests gave different results when run again",
}


class PassedOver(Exception):  # noqa: N818 - it is no error
    def __init__(self, reason: str) -> None:
        super().__init__(REASONS[reason])
        self.reason = reason
