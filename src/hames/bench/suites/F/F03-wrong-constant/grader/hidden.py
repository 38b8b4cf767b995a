import unittest

from clock import to_minutes


class Hidden(unittest.TestCase):
    def test_minutes(self):
        self.assertEqual([to_minutes(2), to_minutes(1), to_minutes(0), to_minutes(1.5)], [120, 60, 0, 90])
