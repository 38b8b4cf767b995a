import unittest
from operator import add
from unittest.mock import Mock

from sheet import Sheet


class Hidden(unittest.TestCase):
    def test_every_edit_reaches_the_end_of_a_chain(self):
        sheet = Sheet()
        sheet.define("net", add, "rent", "food")
        sheet.define("total", add, "net", "tax")
        sheet.define("end", add, "total", "net")
        self.assertEqual(sheet.get("end"), 0)
        for rent in (5, 7):
            sheet.set("rent", rent)
            self.assertEqual(sheet.get("end"), 2 * rent)
        sheet.define("food", abs, "rent")
        self.assertEqual(sheet.get("end"), 28)
        sheet.clear("rent")
        self.assertEqual(sheet.get("end"), 0)

    def test_moving_onto_a_cell_that_is_read(self):
        sheet = Sheet()
        sheet.set("draft", 9)
        sheet.define("net", add, "rent", "food")
        self.assertEqual(sheet.get("net"), 0)
        sheet.move("draft", "rent")
        self.assertEqual(sheet.get("net"), 9)

    def test_unaffected_cells_are_not_worked_out_again(self):
        sheet, formula = Sheet(), Mock(return_value=1)
        sheet.define("slow", formula, "a")
        sheet.define("total", add, "slow", "b")
        sheet.get("total")
        sheet.set("b", 2)
        self.assertEqual((sheet.get("total"), formula.call_count), (3, 1))

    def test_nor_for_a_cell_that_they_no_longer_read(self):
        sheet, formula = Sheet(), Mock(return_value=1)
        sheet.define("slow", abs, "a")
        sheet.get("slow")
        sheet.define("slow", formula, "b")
        sheet.get("slow")
        sheet.set("a", 2)
        self.assertEqual((sheet.get("slow"), formula.call_count), (1, 1))
