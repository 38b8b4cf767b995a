from access import entries
from measures import error_count, slow_paths


def report(lines):
    return {"slow": slow_paths(entries(lines)), "errors": error_count(entries(lines))}
