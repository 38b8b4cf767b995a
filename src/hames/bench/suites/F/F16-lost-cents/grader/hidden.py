import unittest

from bill import requests, shares


class Hidden(unittest.TestCase):
    def test_dinner(self):
        self.assertEqual(requests(10000, ["A", "B", "C"]), ["A: 33.34", "B: 33.33", "C: 33.33"])

    def test_shares(self):
        self.assertEqual(shares(200, 3), [67, 67, 66])
        self.assertEqual(shares(1003, 5), [201, 201, 201, 200, 200])
        self.assertEqual(shares(2, 4), [1, 1, 0, 0])
        self.assertEqual(shares(0, 2), [0, 0])
