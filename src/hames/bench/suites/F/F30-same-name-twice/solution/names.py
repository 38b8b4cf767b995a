from unicodedata import normalize


def tidy(name):
    return " ".join(name.split())


def key(name):
    """What two spellings of one name have in common."""
    return normalize("NFC", normalize("NFD", tidy(name)).casefold())
