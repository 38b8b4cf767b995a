class Shelf:
    def __init__(self, items):
        """`items` is a list of (name, last good day). The till holds the same list, and sees each change to it."""
        self.items = items

    def names(self):
        return [name for name, _ in self.items]

    def clear_expired(self, today):
        """Take out whatever is past its last good day, and return those names in shelf order."""
        cleared = []
        for item in list(self.items):
            if item[1] < today:
                self.items.remove(item)
                cleared.append(item[0])
        return cleared
