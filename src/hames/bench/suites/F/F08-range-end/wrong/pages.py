def pages(text):
    """The page numbers that "7" or "2-4" stands for."""
    if "-" not in text:
        return [int(text)]
    first, last = text.split("-")
    return list(range(int(first) + 1, int(last) + 1))
