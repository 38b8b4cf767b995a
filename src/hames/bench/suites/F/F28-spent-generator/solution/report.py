from access import entries
from measures import error_count, slow_paths


def report(lines):
    log = list(entries(lines))
    return {"slow": slow_paths(log), "errors": error_count(log)}
