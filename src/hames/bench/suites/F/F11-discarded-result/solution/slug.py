def slug(title):
    """The title in lower case, trimmed, with a hyphen for each space."""
    text = title.strip().lower()
    return text.replace(" ", "-")
