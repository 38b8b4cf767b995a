import unittest

from league import goals_by_player


class Hidden(unittest.TestCase):
    def test_season(self):
        matches = [("Ada", 2), ("Bo", 3), ("Ada", 2), ("Cy", 0), ("Bo", 0), ("Ada", 1)]
        self.assertEqual(goals_by_player(matches), {"Ada": 5, "Bo": 3, "Cy": 0})

    def test_no_matches(self):
        self.assertEqual(goals_by_player([]), {})
