import unittest

from slug import slug


class Hidden(unittest.TestCase):
    def test_titles(self):
        self.assertEqual(
            [slug("My Day"), slug(" A Walk in May "), slug("Top 10")], ["my-day", "a-walk-in-may", "top-10"]
        )
