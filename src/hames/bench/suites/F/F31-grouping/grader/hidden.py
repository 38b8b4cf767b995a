import unittest

from calculator import calculate


class Hidden(unittest.TestCase):
    def test_from_the_left(self):
        self.assertEqual(
            [calculate(text) for text in ("10-3-2", "10-3+2", "64/8/2", "8/2*4", "2*7%4")], [5, 9, 4, 16, 2]
        )

    def test_powers(self):
        self.assertEqual([calculate(text) for text in ("2^3^2", "(2^3)^2", "2^3*2", "2^-1*4")], [512, 64, 16, 2])

    def test_signs(self):
        self.assertEqual([calculate(text) for text in ("-2^2", "(-2)^2", "2^-1^2", "3*-2^2")], [-4, 4, 0.5, -12])
        self.assertEqual([calculate(text) for text in ("-7%3", "-2+5", "8/-2/2", "1--1-1")], [2, 3, -2, 1])
