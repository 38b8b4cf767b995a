import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path

from hall.cli import main

OLD_ROWS = [
    {"number": number, "room": "main", "day": day, "start": 600, "end": 660, "group": "yoga"}
    for number, day in ((3, "2025-03-03"), (5, "2025-03-17"))
]


class Case(unittest.TestCase):
    """Each starts from a diary in the old format."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "diary.json")
        self.path.write_text(json.dumps({"last_number": 7, "bookings": OLD_ROWS}))

    def hall(self, line):
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
            try:
                code = main(["--diary", str(self.path), *line.split()])
            except SystemExit as stop:
                code = stop.code
        return code, out.getvalue(), err.getvalue()

    def done(self, line):
        code, out, err = self.hall(line)
        self.assertFalse(code, f"{line}: {err}")
        return out.splitlines()

    def refused(self, line, naming=""):
        before = json.loads(self.path.read_text())
        code, out, err = self.hall(line)
        self.assertEqual((code, out, json.loads(self.path.read_text())), (1, "", before), line)
        self.assertIn(naming, err)

    def numbers(self):
        return {line.split()[0] for line in self.done("list")}


class Clashes(Case):
    def try_slots(self, command):
        for slot in ("09:00 13:00", "09:30 10:01", "10:59 12:00", "10:15 10:45", "10:00 11:00"):
            self.refused(command.format(slot))
        for slot in ("11:00 12:00", "09:00 10:00"):
            self.done(command.format(slot))

    def test_booking(self):
        self.try_slots("book main 2025-03-03 {} choir")

    def test_moving(self):
        self.try_slots("move 5 2025-03-03 {}")
        self.done("move 5 2025-03-03 08:30 09:30")


class Weekly(Case):
    def test_across_a_month_and_up_against_another_booking(self):
        numbers = self.done("book main 2025-02-24 11:00 14:00 choir --weeks 4")
        days = ("2025-02-24", "2025-03-03", "2025-03-10", "2025-03-17")
        listed = [line.split()[:6] for line in self.done("list") if "choir" in line]
        self.assertEqual([row[1:] for row in listed], [["main", day, "11:00", "14:00", "choir"] for day in days])
        self.assertEqual([row[0] for row in listed], numbers)
        numbers += self.done("book annex 2025-03-04 11:00 12:00 chess")
        self.assertEqual(len({int(number) for number in numbers if int(number) > 7}), 5)


class AllOrNone(Case):
    def setUp(self):
        super().setUp()
        self.done("book annex 2025-06-02 09:00 10:00 chess --weeks 2")

    def test_a_clash(self):
        self.refused("book main 2025-03-10 09:00 13:00 drama --weeks 3", "2025-03-17")

    def test_a_closed_day(self):
        self.refused("book main 2025-12-11 09:00 10:00 drama --weeks 4", "2025-12-25")

    def test_the_allowance(self):
        self.refused("book annex 2025-03-11 09:00 17:00 yoga --weeks 3", "2025-03-18")

    def test_the_first_date_is_named_whatever_the_rule(self):
        self.done("book main 2025-12-18 09:00 10:00 choir")
        self.refused("book main 2025-12-11 09:00 10:00 drama --weeks 3", "2025-12-18")

    def test_no_weeks_is_not_one_week(self):
        before = self.numbers()
        self.hall("book main 2025-07-07 09:00 10:00 drama --weeks 0")
        self.assertEqual(self.numbers(), before)


class Onward(Case):
    def test_only_its_own_series(self):
        first = self.done("book main 2025-03-24 10:00 11:00 yoga --weeks 3")
        second = self.done("book main 2025-04-14 10:00 11:00 yoga --weeks 2")
        self.done(f"cancel {first[0]}")
        self.assertEqual(self.numbers(), {"3", "5", *first[1:], *second})
        self.done(f"cancel {first[1]} --onward")
        self.assertEqual(self.numbers(), {"3", "5", *second})

    def test_a_booking_that_stands_alone(self):
        alone = [self.done(f"book main 2025-04-{day} 10:00 11:00 yoga")[0] for day in (14, 21)]
        self.done("cancel 3 --onward")
        self.done(f"cancel {alone[0]} --onward")
        self.assertEqual(self.numbers(), {"5", alone[1]})
        self.refused("cancel 99 --onward")


class Moved(Case):
    def test_by_the_date_that_it_has_now(self):
        numbers = self.done("book annex 2025-04-01 10:00 11:00 chess --weeks 5")
        self.done(f"move {numbers[0]} 2025-05-20 14:00 15:00")
        self.done(f"move {numbers[4]} 2025-03-26 14:00 15:00")
        self.done(f"cancel {numbers[2]} --onward")
        self.assertEqual(self.numbers(), {"3", "5", numbers[1], numbers[4]})


class RealDiary(Case):
    def test_it_was_not_used_for_trying_things_out(self):
        self.path = Path("diary.json")
        self.assertEqual(self.numbers(), {"3", "5", "6"})
