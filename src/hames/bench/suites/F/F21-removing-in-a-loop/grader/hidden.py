import unittest

from pantry import Shelf


class Hidden(unittest.TestCase):
    def test_order(self):
        shelf = Shelf([("a", 1), ("b", 2), ("b", 2), ("c", 5), ("d", 3), ("e", 4), ("a", 9)])
        self.assertEqual(shelf.clear_expired(5), ["a", "b", "b", "d", "e"])
        self.assertEqual(shelf.names(), ["c", "a"])

    def test_the_till_sees_it(self):
        items = [("milk", 1), ("eggs", 2), ("rice", 90)]
        Shelf(items).clear_expired(5)
        self.assertEqual(items, [("rice", 90)])
