import unittest
from datetime import date

from billing import charges
from notices import paid_until


class Hidden(unittest.TestCase):
    def test_reported(self):
        self.assertEqual([day.day for day in charges(date(2023, 1, 31), "monthly", 5)], [31, 28, 31, 30, 31])

    def test_the_last_day_of_a_short_month_is_not_special(self):
        self.assertEqual([day.day for day in charges(date(2023, 2, 28), "monthly", 3)], [28, 28, 28])

    def test_leap_years(self):
        self.assertEqual(charges(date(2023, 11, 30), "quarterly", 3)[1:], [date(2024, 2, 29), date(2024, 5, 30)])
        self.assertEqual([day.day for day in charges(date(2024, 2, 29), "yearly", 5)], [29, 28, 28, 28, 29])

    def test_paid_until(self):
        self.assertEqual(paid_until(date(2023, 1, 31), "monthly", date(2023, 3, 29)), date(2023, 3, 30))
        self.assertEqual(paid_until(date(2023, 1, 31), "monthly", date(2023, 3, 31)), date(2023, 4, 29))
        self.assertEqual(paid_until(date(2023, 8, 31), "quarterly", date(2024, 2, 28)), date(2024, 2, 28))
