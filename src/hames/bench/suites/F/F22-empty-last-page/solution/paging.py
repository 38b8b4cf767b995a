def page_count(total, size):
    """There is always a first page, even with nothing to show on it."""
    return max(1, (total + size - 1) // size)


def page_of(items, number, size):
    """Pages are numbered from 1."""
    return items[(number - 1) * size : number * size]
