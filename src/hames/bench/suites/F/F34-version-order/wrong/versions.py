"""Semantic Versioning 2.0.0: MAJOR.MINOR.PATCH, then an optional -PRERELEASE, then an optional +BUILD."""


def split(version):
    core, _, label = version.partition("-")
    numbers = tuple(int(part) for part in core.partition("+")[0].split("."))
    return numbers, label.partition("+")[0]


def is_prerelease(version):
    return "-" in version


def precedence(version):
    """A sort key.

    A prerelease comes before its release. Prereleases compare by their dot-separated parts: numbers by value, and
    before words; words in ASCII order; and the shorter first, if all else is equal. The build never counts.
    """
    numbers, label = split(version)
    parts = [(0, int(part)) if part.isdigit() else (1, part) for part in label.split(".")]
    return numbers, not label, parts
