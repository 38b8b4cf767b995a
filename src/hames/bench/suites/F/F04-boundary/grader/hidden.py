import unittest

from voting import can_vote


class Hidden(unittest.TestCase):
    def test_ages(self):
        self.assertEqual([age for age in range(100) if can_vote(age)], list(range(18, 100)))
