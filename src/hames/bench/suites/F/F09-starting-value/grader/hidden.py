import unittest

from weather import warmest


class Hidden(unittest.TestCase):
    def test_readings(self):
        self.assertEqual(
            [warmest([-7, -2, -5]), warmest([-31, -40]), warmest([-60]), warmest([-3, 0, 4])], [-2, -31, -60, 4]
        )
