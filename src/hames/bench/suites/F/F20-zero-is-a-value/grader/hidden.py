import unittest

from download import plan


class Hidden(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(plan("a", {"retries": 0}, {"retries": 7})["attempts"], 1)
        self.assertEqual(plan("a", {}, {"retries": 0})["attempts"], 1)

    def test_false_and_empty(self):
        self.assertEqual(plan("a", {"verify": False}, {"prefix": ""}), {"target": "a", "attempts": 4, "verify": False})

    def test_none_is_not_set(self):
        self.assertEqual(plan("a", {"retries": None}, {"retries": 0})["attempts"], 1)
        self.assertEqual(plan("a", {"prefix": None}, {"prefix": None})["target"], "dl-a")
