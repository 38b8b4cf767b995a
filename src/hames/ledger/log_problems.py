"""What could not be imported. It is said with every report that it may have made too low."""

import os
import time
from collections import defaultdict

import msgspec

from hames.core.text import clean, count
from hames.ledger.importers.log import Cursor
from hames.ledger.store import Ledger

SECONDS_TO_FINISH_A_LINE = 3600


def log_problems(ledger: Ledger, since: float = 0) -> list[str]:
    places: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for agent, path, modified, saved, failure in ledger.execute(
        "SELECT agent, path, modified, cursor, failure FROM logs"
        " WHERE (troubled AND modified >= ?) OR failure IS NOT NULL ORDER BY agent, path",
        [since],
    ):
        cursor = msgspec.msgpack.decode(saved, type=Cursor)
        problems = cursor.problems
        if failure:
            problems[f"a log can't be read ({failure}), so it is not counted"] = 1
        if cursor.torn and modified < time.time() - SECONDS_TO_FINISH_A_LINE:
            problems["a log's last line was never finished, so whatever it held is not counted"] = 1
        for problem, times in problems.items():
            places[agent, problem][clean(os.fsdecode(path))] = times
    return [f"{agent}: {problem}{_where(files)}" for (agent, problem), files in places.items()]


def _where(files: dict[str, int]) -> str:
    times, others = sum(files.values()), len(files) - 1
    how_often = f" ({times:,} times)" if times > len(files) else ""
    elsewhere = f" and {count(others, 'other file')}" if others else ""
    return f"{how_often}: {next(iter(files))}{elsewhere}"
