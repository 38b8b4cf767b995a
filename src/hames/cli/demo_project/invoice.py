def subtotal(lines: list[tuple[int, int]]) -> int:
    """Each line is a unit price in cents and a quantity."""
    total = 0
    for price, quantity in lines:
        total = price * quantity
    return total


def as_dollars(cents: int) -> str:
    return f"${cents / 100:.2f}"
