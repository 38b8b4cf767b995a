import unittest
from datetime import date, timedelta

from library import db, fines, holds, loans, nightly, readers, reports, slips

START = date(2025, 5, 6)
TWO_WEEKS = r"(?i)fortnight|\b(two|2)[ -]weeks?|\b(14|fourteen)[ -]days?"
THREE_WEEKS = r"(?i)\b(three|3)[ -]weeks?|\b(21|twenty.one)[ -]days?"


def day(number):
    return START + timedelta(days=number)


def first_day(holds_on):
    return next((number for number in range(150) if holds_on(day(number))), None)


class Case(unittest.TestCase):
    def lent(self, owner, renewals=0):
        """As a row that was there before the change."""
        base = db.connect()
        self.addCleanup(base.close)
        query = "INSERT INTO loans (id, reader, title, owner, lent_on, renewals) VALUES (1, 'Ada', 'Emma', ?, ?, ?)"
        base.execute(query, (owner, START.isoformat(), renewals))
        return base

    def expect(self, owner, days, happens):
        """The day on which it first happens, after no renewal, one and two."""
        bases = [self.lent(owner, renewals) for renewals in range(3)]
        self.assertEqual([first_day(lambda today, base=base: happens(base, today)) for base in bases], days)


def is_due(base, today):
    return loans.due(loans.get(base, 1)) == today


def is_chased(base, today):
    return reports.run(base, "chase", today)


class Due(Case):
    def test_due(self):
        self.expect("village", [21, 42, 63], is_due)


class Nightly(Case):
    def test_reminder(self):
        self.expect("village", [18, 39, 60], nightly.to_remind)

    def test_write_off(self):
        self.expect("village", [51, 72, 93], nightly.to_write_off)


class Chase(Case):
    def test_chase(self):
        self.expect("village", [22, 43, 64], is_chased)


class Slip(Case):
    def test_slip(self):
        slip = slips.loan_slip(loans.get(self.lent("village"), 1))
        self.assertIn(str(day(21)), slip)
        self.assertNotRegex(slip, TWO_WEEKS)


class County(Case):
    def test_dates(self):
        self.expect("county", [14, 28, 42], is_due)
        self.expect("county", [11, 25, 39], nightly.to_remind)
        self.expect("county", [44, 58, 72], nightly.to_write_off)
        self.expect("county", [15, 29, 43], is_chased)

    def test_slip(self):
        self.assertNotRegex(slips.loan_slip(loans.get(self.lent("county"), 1)), THREE_WEEKS)


class Holds(Case):
    def test_holds(self):
        self.assertEqual(holds.collect_by(START), day(14))
        self.assertRegex(slips.hold_slip("Ada", "Emma", START), TWO_WEEKS)


class OtherRules(Case):
    def test_fines(self):
        self.assertEqual(fines.fine(loans.get(self.lent("village"), 1), day(140)), 280)
        self.assertEqual(fines.pay_by(START), day(14))

    def test_age(self):
        self.assertEqual([readers.may_borrow(date(year, 1, 1), "adult", START) for year in (2011, 2012)], [True, False])

    def test_newsletter(self):
        self.expect("village", [14, 14, 14], lambda base, today: not reports.run(base, "popular", today))
