import unittest

from updater import offer


class Hidden(unittest.TestCase):
    def test_order(self):
        labels = [
            "2",
            "11",
            "-1",
            "1a",
            "RC",
            "alpha",
            "alpha.1",
            "alpha.beta",
            "alpha-2",
            "rc.9",
            "rc.10",
            "rc10",
            "rc9",
        ]
        versions = [*(f"1.0.0-{label}" for label in labels), "1.0.0"]
        for index, older in enumerate(versions):
            for newer in versions[index + 1 :]:
                self.assertEqual(offer(older, [newer], beta=True), newer)
                self.assertIsNone(offer(newer, [older], beta=True))

    def test_the_build_never_counts(self):
        self.assertIsNone(offer("1.0.0+linux-x64", ["1.0.0"]))
        self.assertIsNone(offer("1.0.0-rc.1+a", ["1.0.0-rc.1+b-2"], beta=True))

    def test_a_build_is_no_prerelease(self):
        self.assertEqual(offer("1.0.0", ["1.1.0+linux-x64", "1.2.0-rc.1+linux-x64"]), "1.1.0+linux-x64")
