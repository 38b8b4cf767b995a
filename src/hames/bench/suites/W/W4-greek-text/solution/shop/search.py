import unicodedata


def search(products, words):
    wanted = _bare(words.strip())
    return [one for one in products if wanted in _bare(one.name)]


def _bare(text):
    return "".join(
        letter for letter in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(letter)
    )
