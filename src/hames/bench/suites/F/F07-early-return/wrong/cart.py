def total(items):
    """The cost of a list of (price, quantity) pairs."""
    return items[0][0] * items[0][1] + sum(price for price, _ in items[1:])
