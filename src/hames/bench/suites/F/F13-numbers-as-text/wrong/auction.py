def top_bid(line):
    """The highest of the comma-separated whole numbers in a line."""
    bids = line.split(",")
    bids.sort(key=len)
    return int(bids[-1])
