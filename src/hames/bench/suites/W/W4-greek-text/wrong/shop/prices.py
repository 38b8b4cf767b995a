from dataclasses import dataclass
from pathlib import Path

from shop.money import format_price, parse_price

PRICE_FILE = Path(__file__).parent.parent / "data" / "TIMES.TXT"
ENCODING = "utf-8"


@dataclass(frozen=True)
class Product:
    code: int
    name: str
    cents: int


def load(path=PRICE_FILE):
    products = []
    for line in Path(path).read_text(encoding=ENCODING).split("\n"):
        if line:
            code, name, price = line.split(";")
            products.append(Product(int(code), name, parse_price(price)))
    return products


def save(products, path=PRICE_FILE):
    text = "".join(f"{one.code};{one.name};{format_price(one.cents)}\r\n" for one in products)
    Path(path).write_bytes(text.encode(ENCODING))


def by_code(products, code):
    return next((one for one in products if one.code == code), None)
