import unittest

from pages import pages


class Hidden(unittest.TestCase):
    def test_spans(self):
        self.assertEqual([pages("2-4"), pages("9-12"), pages("5-5")], [[2, 3, 4], [9, 10, 11, 12], [5]])
