from options import DEFAULTS, PLANS, overlay


class Account:
    def __init__(self, name, options):
        self.name = name
        self.options = options

    def copy_mail_to(self, address):
        self.options["mail"]["cc"].append(address)

    def remind_after(self, days):
        self.options["reminders"]["days"].append(days)

    def add_colour(self, colour):
        self.options.setdefault("branding", {"colours": []})["colours"].append(colour)

    def branch(self, name):
        """A new account, which starts with the options that this one has now."""
        return Account(name, overlay(self.options, {}))


def open_account(name, plan="basic", **changes):
    return Account(name, overlay(overlay(DEFAULTS, PLANS[plan]), changes))
