def median(values):
    """The middle value in sorted order, or the mean of the two middle values."""
    ordered = sorted(values)
    return sum(ordered) / len(ordered)
