import unittest

from postage import postage


class Hidden(unittest.TestCase):
    def test_weights(self):
        self.assertEqual([postage(kg) for kg in (0.5, 2, 2.5, 10, 10.5, 25, 90)], [4, 4, 9, 9, 20, 20, 20])
