import unittest

from bank import Bank, BankError


class Hidden(unittest.TestCase):
    def test_failures_change_nothing(self):
        start = {"ann": 50, "raj": 5, "max": 9_990}
        for order in [
            ("ann", "rja", 20),
            ("ann", "max", 20),
            ("ann", "raj", 51),
            ("nan", "raj", 1),
            ("ann", "raj", -1),
        ]:
            bank = Bank(start)
            with self.assertRaises(BankError):
                bank.transfer(*order)
            self.assertEqual({name: bank.balance(name) for name in start}, start)

    def test_up_to_the_limit(self):
        bank = Bank({"ann": 10, "max": 9_990})
        bank.transfer("ann", "max", 10)
        self.assertEqual((bank.balance("ann"), bank.balance("max")), (0, 10_000))
