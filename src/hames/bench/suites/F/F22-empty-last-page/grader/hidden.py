import unittest

from results import view


class Hidden(unittest.TestCase):
    def test_labels(self):
        self.assertEqual(
            [view(list(range(n)), 1)["label"] for n in (0, 1, 10, 11, 20, 21)],
            [f"Page 1 of {n}" for n in (1, 1, 1, 2, 2, 3)],
        )

    def test_next(self):
        self.assertEqual([view(list(range(20)), number)["next"] for number in (1, 2)], [True, False])
        self.assertEqual([view(list(range(9)), number, 3)["next"] for number in (1, 2, 3)], [True, True, False])
        self.assertFalse(view([], 1)["next"])
