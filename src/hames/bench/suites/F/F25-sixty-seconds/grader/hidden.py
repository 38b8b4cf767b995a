import unittest

from summary import summary
from units import clock


class Hidden(unittest.TestCase):
    def test_clock(self):
        self.assertEqual([clock(s) for s in (0, 59.4, 59.7, 61.8, 299.8)], ["0:00", "0:59", "1:00", "1:02", "5:00"])

    def test_hours(self):
        self.assertEqual(
            [clock(s) for s in (3599.4, 3599.7, 3659.9, 7199.6)], ["59:59", "1:00:00", "1:01:00", "2:00:00"]
        )

    def test_summary(self):
        self.assertEqual(summary(10000, 3599.8), "10.0 km in 1:00:00, 6:00 /km")
