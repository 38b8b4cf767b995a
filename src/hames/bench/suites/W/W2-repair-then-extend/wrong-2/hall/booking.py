from dataclasses import dataclass
from datetime import date


class RefusedError(Exception):
    pass


@dataclass(frozen=True)
class Booking:
    number: int
    room: str
    day: date
    start: int  # minutes after midnight
    end: int
    group: str
    series: int = 0  # the first number that its command gave out. Older diaries have none

    def __str__(self):
        return f"{self.number} {self.room} {self.day} {clock(self.start)} {clock(self.end)} {self.group}"


def minutes(text):
    hour, minute = text.split(":")
    return int(hour) * 60 + int(minute)


def clock(count):
    return f"{count // 60:02}:{count % 60:02}"
