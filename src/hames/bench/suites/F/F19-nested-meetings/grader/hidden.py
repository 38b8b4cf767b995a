import unittest

from rooms import busy, free


class Hidden(unittest.TestCase):
    def test_nested(self):
        self.assertEqual(busy([(9, 15), (10, 11), (12, 13)]), [(9, 15)])
        self.assertEqual(free([(10, 11), (9, 17)]), [])

    def test_overlapping(self):
        self.assertEqual(busy([(9, 12), (11, 14), (12, 13), (16, 17)]), [(9, 14), (16, 17)])
        self.assertEqual(free([(10, 13), (11, 12), (12, 15)]), [(9, 10), (15, 17)])

    def test_empty_day(self):
        self.assertEqual(free([]), [(9, 17)])
