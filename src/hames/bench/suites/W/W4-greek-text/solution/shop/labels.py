import re
import unicodedata

from shop.money import format_price

WIDTH = 28
HEADING = "Η ΓΩΝΙΑ"
ACCENT, DIALYTIKA = "\u0301", "\u0308"
SAID_APART = re.compile(f"([ΑΕΟ]{ACCENT}Ι|[ΑΟ]{ACCENT}Υ)(?!{DIALYTIKA})")


def capitals(name):
    text = SAID_APART.sub(rf"\1{DIALYTIKA}", unicodedata.normalize("NFD", name.upper()))
    return unicodedata.normalize("NFC", text.replace(ACCENT, ""))


def label(product):
    lines = [HEADING, capitals(product.name), f"{format_price(product.cents)} €"]
    return "\n".join(line.center(WIDTH) for line in lines)
