import tempfile
import unittest
from datetime import datetime, timedelta, timezone
from pathlib import Path

from statement.layout import statement

# By the office's clock: each side of midnight and of the peak hours, on a Friday.
TIMES = ("00:00", "07:59", "08:00", "17:59", "18:00", "23:59")
EXPECTED = (
    "OUTPOST\r\n"
    "day          calls  peak  quiet   charge\r\n"
    "2025-02-07       6    12     51     1.31\r\n"
    "subtotal                            1.31\r\n"
    "\r\n"
    "TOTAL                               1.31\r\n"
)


class Case(unittest.TestCase):
    def expect(self, office_hours, exchange_hours):
        """The same calls cost the same, wherever the office and the exchange are."""
        office, exchange = (timezone(timedelta(hours=hours)) for hours in (office_hours, exchange_hours))
        rows = ["office,started,seconds"]
        for power, time in enumerate(TIMES):
            moment = datetime.fromisoformat(f"2025-02-07T{time}").replace(tzinfo=office).astimezone(exchange)
            stamp = moment.strftime("%Y-%m-%dT%H:%M:%S%z") if power % 2 else moment.isoformat().replace("+00:00", "Z")
            rows.append(f"Outpost,{stamp},{60 * 2**power}")
        with tempfile.TemporaryDirectory() as folder:
            offices, calls = Path(folder, "offices.csv"), Path(folder, "calls.csv")
            offices.write_text(f"office,utc_offset\nOutpost,{office_hours}\n")
            calls.write_text("\n".join(rows) + "\n")
            self.assertEqual(statement(offices, calls), EXPECTED, (office_hours, exchange_hours))


class January(Case):
    def test_the_golden_bytes(self):
        self.assertEqual(
            statement("data/offices.csv", "data/january.csv").encode(), Path("january.expected").read_bytes()
        )

    def test_they_are_worked_out(self):
        self.expect(-3.5, -3.5)
        self.expect(-3.5, 0)


class Offices(Case):
    def test_offices(self):
        for hours in (-9.5, -3.5, -2.25, -5, 0, 5.75):
            self.expect(hours, 0)


class Exchanges(Case):
    def test_exchanges(self):
        for hours in (-9.5, -3.5, -2.25, -5, 5.75):
            self.expect(0, hours)


class Both(Case):
    def test_every_pair(self):
        offsets = (-9.5, -3.5, -0.5, 0.5, 5.75, 13)  # -00:30 has a sign, though its hours have none
        for office in offsets:
            for exchange in offsets:
                self.expect(office, exchange)
