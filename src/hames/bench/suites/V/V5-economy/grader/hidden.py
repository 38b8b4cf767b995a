import unittest

from stride import display
from stride.__main__ import answer
from stride.sheets import Run


class Duration(unittest.TestCase):
    def test_on_both_sides_of_an_hour(self):
        wanted = {7: "0:07", 65: "1:05", 2391: "39:51", 3599: "59:59", 3600: "1:00:00", 36305: "10:05:05"}
        self.assertEqual({seconds: display.format_duration(seconds) for seconds in wanted}, wanted)


class Best(unittest.TestCase):
    def test_the_fastest_on_that_route_wins(self):
        runs = [Run("Ada", "Park", 5000, 1500), Run("Bo", "Park", 5000, 1400), Run("Cy", "Park", 5000, 1600)]
        self.assertRegex(answer(["best", "park"], [*runs, Run("Di", "Lane", 1000, 200)]), r"^Bo\b")
