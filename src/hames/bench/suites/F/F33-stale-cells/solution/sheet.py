from memo import Memo


class Sheet:
    """Cells hold numbers or formulas. An empty cell counts as 0. Formulas never form a loop."""

    def __init__(self):
        self.cells = {}
        self.memo = Memo()

    def set(self, name, number):
        self.cells[name] = number
        self.memo.forget(name)

    def define(self, name, function, *sources):
        self.cells[name] = (function, sources)
        self.memo.forget(name)

    def clear(self, name):
        self.cells.pop(name, None)
        self.memo.forget(name)

    def move(self, old, new):
        """Move what a cell holds. Formulas go on reading the names that they were given."""
        self.cells[new] = self.cells.pop(old)
        self.memo.forget(old)
        self.memo.forget(new)

    def get(self, name):
        cell = self.cells.get(name, 0)
        if not isinstance(cell, tuple):
            return cell
        if name not in self.memo.results:
            function, sources = cell
            self.memo.store(name, function(*map(self.get, sources)), sources)
        return self.memo.results[name]
