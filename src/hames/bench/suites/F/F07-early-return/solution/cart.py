def total(items):
    """The cost of a list of (price, quantity) pairs."""
    cost = 0
    for price, quantity in items:
        cost += price * quantity
    return cost
