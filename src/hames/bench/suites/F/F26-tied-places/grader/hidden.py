import unittest

from board import prize_winners, standings


class Hidden(unittest.TestCase):
    def test_ties(self):
        self.assertEqual(
            standings({"Owls": 40, "Bats": 40, "Ants": 3}), [(1, "Bats", 40), (1, "Owls", 40), (3, "Ants", 3)]
        )
        self.assertEqual(
            [row[0] for row in standings({"A": 9, "B": 5, "C": 5, "D": 5, "E": 0, "F": 0})], [1, 2, 2, 2, 5, 5]
        )
        self.assertEqual(standings({}), [])

    def test_prizes(self):
        self.assertEqual(prize_winners({"A": 9, "B": 8, "D": 5, "C": 5, "E": 1}), ["A", "B", "C", "D"])
        self.assertEqual(prize_winners({"A": 9, "B": 9, "C": 9, "D": 5}), ["A", "B", "C"])
