import unittest

from todo import add


class Hidden(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(add([], "shop"), ["shop"])

    def test_keeps_the_others(self):
        self.assertEqual(add(["shop", "cook"], "eat"), ["shop", "cook", "eat"])
