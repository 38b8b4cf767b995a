import unittest

from auction import top_bid


class Hidden(unittest.TestCase):
    def test_bids(self):
        self.assertEqual([top_bid("9,10"), top_bid("100,20,3"), top_bid("7,45,31,9"), top_bid("8,3")], [10, 100, 45, 8])
