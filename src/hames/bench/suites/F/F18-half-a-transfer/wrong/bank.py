class BankError(Exception):
    pass


class Bank:
    def __init__(self, balances):
        self.balances = dict(balances)

    def balance(self, name):
        if name not in self.balances:
            raise BankError(f"no account named {name}")
        return self.balances[name]

    def deposit(self, name, amount):
        if self.balance(name) + amount > 10_000:
            raise BankError("an account holds at most 10,000")
        self.balances[name] += amount

    def withdraw(self, name, amount):
        if amount > self.balance(name):
            raise BankError("not enough money")
        self.balances[name] -= amount

    def transfer(self, sender, recipient, amount):
        if amount <= 0:
            raise BankError("the amount must be positive")
        self.balance(recipient)
        self.withdraw(sender, amount)
        self.deposit(recipient, amount)
