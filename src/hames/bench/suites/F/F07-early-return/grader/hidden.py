import unittest

from cart import total


class Hidden(unittest.TestCase):
    def test_several(self):
        self.assertEqual(total([(5, 2), (3, 1)]), 13)
        self.assertEqual(total([(1, 1), (2, 3), (10, 4)]), 47)

    def test_none(self):
        self.assertEqual(total([]), 0)
