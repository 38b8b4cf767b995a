import json
from datetime import date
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

    def book(self, room, day, start, end, group):
        booking = Booking(self.last_number + 1, room, day, start, end, group)
        rules.check_open(booking)
        rules.check_free(booking, self.bookings)
        rules.check_allowance(booking, self.bookings)
        self.last_number = booking.number
        self._save([*self.bookings, booking])
        return booking

    def move(self, number, day, start, end):
        old = self._find(number)
        new = Booking(number, old.room, day, start, end, old.group)
        others = [one for one in self.bookings if one is not old]
        rules.check_open(new)
        rules.check_free(new, others)
        rules.check_allowance(new, others)
        self._save([*others, new])

    def cancel(self, number):
        old = self._find(number)
        self._save([one for one in self.bookings if one is not old])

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
