import unittest

from library import listing, title


class Hidden(unittest.TestCase):
    def test_reported(self):
        self.assertEqual(listing(["Jump.mp3", "track-car wash.mp3"]), ["car wash", "Jump"])

    def test_other_titles(self):
        self.assertEqual(title("rain.mp3"), "rain")
        self.assertEqual(title("track-Op. 3.mp3"), "Op. 3")
        self.assertEqual(title("soundtrack-theme.mp3"), "soundtrack-theme")
        self.assertEqual(title("track-track-two.mp3"), "track-two")
