import unittest

from sprites import pack, unpack


class Hidden(unittest.TestCase):
    def test_saved_rows(self):
        self.assertEqual(unpack("12w1b10w"), "w" * 12 + "b" + "w" * 10)
        self.assertEqual(unpack("3a1b"), "aaab")
        self.assertEqual(unpack("105k2g"), "k" * 105 + "gg")

    def test_the_format_stays(self):
        self.assertEqual(pack("w" * 12 + "b"), "12w1b")
