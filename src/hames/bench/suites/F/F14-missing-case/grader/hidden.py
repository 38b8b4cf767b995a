import unittest

from middle import median


class Hidden(unittest.TestCase):
    def test_even(self):
        self.assertEqual([median([1, 2, 4, 5]), median([2, 1]), median([100, 1, 6, 2])], [3, 1.5, 4])

    def test_odd(self):
        self.assertEqual([median([7]), median([50, 1, 2])], [7, 2])
