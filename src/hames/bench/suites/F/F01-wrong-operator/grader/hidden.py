import unittest

from shapes import area


class Hidden(unittest.TestCase):
    def test_areas(self):
        self.assertEqual([area(3, 4), area(5, 5), area(0, 9), area(0.5, 8)], [12, 25, 0, 4])
