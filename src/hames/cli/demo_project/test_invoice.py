import unittest

from invoice import as_dollars, subtotal


class InvoiceTest(unittest.TestCase):
    def test_subtotal(self) -> None:
        self.assertEqual(subtotal([(250, 2), (50, 6)]), 800)

    def test_as_dollars(self) -> None:
        self.assertEqual(as_dollars(800), "$8.00")
