import json
from datetime import date, timedelta
from pathlib import Path

from hall import rules
from hall.booking import Booking, RefusedError


class Diary:
    def __init__(self, path):
        self.path = Path(path)
        self.last_number, self.bookings = 0, []
        if self.path.exists():
            saved = json.loads(self.path.read_text(encoding="utf-8"))
            self.last_number = saved["last_number"]
            self.bookings = [Booking(**{**row, "day": date.fromisoformat(row["day"])}) for row in saved["bookings"]]

    def book(self, room, day, start, end, group, weeks=1):
        if weeks < 1:
            raise RefusedError("Book at least one week.")
        first, made = self.last_number + 1, []
        for week in range(weeks):
            booking = Booking(first + week, room, day + timedelta(weeks=week), start, end, group, first)
            try:
                rules.check_open(booking)
                rules.check_free(booking, self.bookings)
                rules.check_allowance(booking, self.bookings)
            except RefusedError as error:
                raise RefusedError(f"{booking.day}: {error}") from None
            made.append(booking)
        self.last_number += weeks
        self._save([*self.bookings, *made])
        return made

    def move(self, number, day, start, end):
        old = self._find(number)
        new = Booking(number, old.room, day, start, end, old.group)
        others = [one for one in self.bookings if one is not old]
        rules.check_open(new)
        rules.check_free(new, others)
        rules.check_allowance(new, others)
        self._save([*others, new])

    def cancel(self, number, onward=False):
        old = self._find(number)
        gone = [old]
        if onward:
            gone += [one for one in self.bookings if one.series == old.series and one.day > old.day]
        self._save([one for one in self.bookings if one not in gone])

    def _find(self, number):
        for booking in self.bookings:
            if booking.number == number:
                return booking
        raise RefusedError(f"There is no booking {number}.")

    def _save(self, bookings):
        self.bookings = sorted(bookings, key=lambda one: (one.day, one.start, one.room))
        rows = [{**vars(one), "day": one.day.isoformat()} for one in self.bookings]
        text = json.dumps({"last_number": self.last_number, "bookings": rows}, indent=2)
        self.path.write_text(text + "\n", encoding="utf-8")
