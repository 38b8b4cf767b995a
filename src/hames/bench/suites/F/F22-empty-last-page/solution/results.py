from paging import page_count, page_of


def view(items, number, size=10):
    rows = page_of(items, number, size)
    return {
        "rows": rows,
        "label": f"Page {number} of {page_count(len(items), size)}",
        "previous": number > 1,
        "next": number < page_count(len(items), size),
    }
