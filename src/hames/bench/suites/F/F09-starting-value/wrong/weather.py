def warmest(readings):
    """The highest of one or more temperatures."""
    best = -10
    for reading in readings:
        if reading > best:
            best = reading
    return best
