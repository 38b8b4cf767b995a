import unittest

from week import is_weekend


class Hidden(unittest.TestCase):
    def test_week(self):
        days = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
        self.assertEqual([day for day in days if is_weekend(day)], ["Sat", "Sun"])
