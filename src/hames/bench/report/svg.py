"""A matplotlib figure as an element of the page, in the page's own colours and font."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from hames.core.text import printable

# Stand-ins, which become the stylesheet's variables so that one drawing serves light, dark and print.
INK, MUTED, RULE, FLOOR = "#000001", "#000002", "#000003", "#000004"
SERIES = [f"#00010{number}" for number in range(7)]
VARIABLES = {INK: "ink", MUTED: "muted", RULE: "rule", FLOOR: "floor"} | {c: f"s{n}" for n, c in enumerate(SERIES)}
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 8.5,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
    "savefig.transparent": True,
}


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """Whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # the browser's job
        yield


def label(name: str, limit: int) -> str:
    """Cut in the middle, since names of models differ most at their ends."""
    name = re.sub("[\ufffe\uffff]", "\ufffd", " ".join(printable(name).split()))
    head = (limit - 1) // 2
    return name if len(name) <= limit else f"{name[:head]}…{name[head + 1 - limit :]}"


def inline(figure: Figure, description: str) -> Markup:
    """The description seeds the ids, so no two plots of a page may share one."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": description}):
        figure.savefig(text, format="svg")
    root = ElementTree.fromstring(text.getvalue())
    for element in list(root.iter()):
        element.tag = _local(element.tag)
        element.attrib = {_local(key): value for key, value in element.attrib.items()}
        element[:] = [child for child in element if _local(child.tag) not in ("metadata", "style")]
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
        if style := element.get("style"):
            element.set("style", _restyled(style))
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": label(description, 200)}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _restyled(style: str) -> str:
    kept = "; ".join(part for part in style.split("; ") if not part.startswith(("font:", "font-")))
    return re.sub("#[0-9a-f]{6}", lambda found: f"var(--{VARIABLES.get(found[0], 'ink')})", kept)
