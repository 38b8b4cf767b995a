import unittest

from riverlog.__main__ import report


class StillWorks(unittest.TestCase):
    def test_both_gauges_in_use_are_reported(self):
        rows = ["time,gauge,millimetres", "2025-11-14T00:00,ford,1500", "2025-11-14T00:00,weir,1000"]
        wanted = ["2025-11-14 Drovers' ford: mean 11.15, peak 11.15", "2025-11-14 Abbey weir: mean 1.38, peak 1.38"]
        self.assertEqual(list(report(rows)), wanted)
