import unittest

from accounts import open_account
from mailer import invoice_mail


class Hidden(unittest.TestCase):
    def test_fresh_accounts(self):
        earlier, globex = open_account("initech"), open_account("globex", mail={"footer": "Bye"})
        globex.copy_mail_to("cpa")
        self.assertEqual(
            [invoice_mail(one, 1)["cc"] for one in (earlier, globex, open_account("later"))], [[], ["cpa"], []]
        )

    def test_plans(self):
        first = open_account("first", "pro")
        first.remind_after(30)
        first.add_colour("red")
        second = open_account("second", "pro").options
        self.assertEqual((second["reminders"]["days"], second["branding"]["colours"]), ([3, 7], ["navy"]))
        self.assertEqual(first.options["reminders"]["days"], [3, 7, 30])

    def test_branches(self):
        head = open_account("head")
        head.copy_mail_to("both")
        west = head.branch("west")
        west.copy_mail_to("west")
        head.copy_mail_to("head")
        self.assertEqual([invoice_mail(one, 1)["cc"] for one in (head, west)], [["both", "head"], ["both", "west"]])

    def test_opened_with_the_same_changes(self):
        mail = {"cc": ["audit"]}
        first, second = open_account("first", mail=mail), open_account("second", mail=mail)
        first.copy_mail_to("cpa")
        self.assertEqual(invoice_mail(second, 1)["cc"], ["audit"])
