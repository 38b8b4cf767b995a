"""When a job is due: a cron expression in a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError
from msgspec import Struct

from hames.core.dates import parse_zone
from hames.core.errors import UsageError
from hames.core.text import one_line

LONGEST_EXPRESSION = 500
CLOCK_CORRECTION = timedelta(hours=3)  # where cron, too, stops waiting for a clock that was set back
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Timetable(Struct, frozen=True):
    cron: str
    zone: str

    @classmethod
    def parse(cls, cron: str, zone: str, now: datetime) -> "Timetable":
        timetable = cls(" ".join(cron.lower().split()), _zone_name(zone))
        timetable.next_after(now)
        return timetable

    def next_after(self, moment: datetime) -> datetime:
        if found := next(self.times_after(moment), None):
            return found
        raise self._refusal("that day never comes")

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC, since Python compares two times of one zone by the wall clock."""
        zone, expression = parse_zone(self.zone), SHORTHANDS.get(self.cron, self.cron)
        if len(expression.split()) != 5 or len(expression) > LONGEST_EXPRESSION:
            raise self._refusal("it takes five fields: minute, hour, day of the month, month and day of the week")
        try:
            times = CronSim(expression, moment.astimezone(zone))
        except (CronSimError, ValueError, TypeError, AssertionError) as error:
            raise self._refusal(str(error).lower() if isinstance(error, CronSimError) else "bad field") from None
        latest = moment.astimezone(UTC)
        for time in (local.astimezone(UTC) for local in times):
            if time > latest:  # in a repeated hour, cronsim offers a fixed time's first passing again
                latest = time
                yield time

    def _refusal(self, problem: str) -> UsageError:
        fix = 'Write, in quotes, "30 2 * * mon-fri", "*/15 * * * *", @hourly, @daily, @weekly, @monthly or @yearly.'
        return UsageError("bad_usage", f"Can't schedule by '{one_line(self.cron, 60)}': {problem}. {fix}")


def _zone_name(text: str) -> str:
    if zone := parse_zone(text):
        return str(zone)
    import tzlocal

    try:
        name = tzlocal.get_localzone_name()
    except (LookupError, ValueError, OSError):
        name = ""
    if not name:
        raise UsageError("bad_usage", "This machine's time zone has no name. Give one: --tz Europe/Athens")
    return str(parse_zone(name))
