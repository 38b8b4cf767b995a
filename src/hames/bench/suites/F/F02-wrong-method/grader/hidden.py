import unittest

from voice import shout


class Hidden(unittest.TestCase):
    def test_shouts(self):
        self.assertEqual([shout("hi"), shout("Go home"), shout("NO"), shout("")], ["HI!", "GO HOME!", "NO!", "!"])
