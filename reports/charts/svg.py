"""A matplotlib figure as inline SVG whose colours are the page's."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..text.strings import one_line

# Stand-ins, each swapped for the CSS variable of its name.
INK, MUTED, LINE, GOOD, BAD, BETTER, PAPER = (f"#0000{code:02x}" for code in range(1, 8))
_VARIABLES = {
    INK: "ink", MUTED: "muted", LINE: "line", GOOD: "good", BAD: "bad", BETTER: "better",
    PAPER: "paper",
}  # fmt: skip

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "otp-bisect",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 12,
    "axes.edgecolor": LINE,
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": LINE,
    "grid.linewidth": 0.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
    "xtick.major.pad": 6,
    "lines.markeredgewidth": 0,
}


class Chart:
    """One pair of axes. Sizes are in CSS pixels, and margins are left, right, top and bottom."""

    def __init__(self, width: int, height: int, margins: tuple[int, int, int, int]) -> None:
        left, right, top, bottom = margins
        self._figure = Figure(figsize=(width / 72, height / 72))
        self._titles: dict[str, str] = {}
        inner = (1 - (left + right) / width, 1 - (top + bottom) / height)
        self.axes: Axes = self._figure.add_axes((left / width, bottom / height, *inner))

    def hover(self, artist: Artist, title: str) -> None:
        name = f"hover-{len(self._titles)}"
        artist.set_gid(name)
        self._titles[name] = one_line(title, 300)

    def inline(self, key: str, description: str) -> Markup:
        """`key` must differ between the charts of a page, since they share its ids."""
        text = io.StringIO()
        self._figure.savefig(text, format="svg", transparent=True)
        root = ElementTree.fromstring(text.getvalue())
        for element in list(root.iter()):
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
        for element in list(root.iter()):
            element[:] = [child for child in element if child.tag not in ("metadata", "style")]
            if title := self._titles.get(element.get("id", "")):
                element.insert(0, ElementTree.Element("title"))
                element[0].text = title
            _shrink(element, key)
        root.attrib = {
            "viewBox": root.attrib["viewBox"],
            "role": "img",
            "aria-label": one_line(description, 300),
        }
        return Markup(ElementTree.tostring(root, encoding="unicode"))


@contextmanager
def drawing() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def _shrink(element: ElementTree.Element, key: str) -> None:
    def local(name: str) -> str:
        return hashlib.sha256(f"{key} {name}".encode()).hexdigest()[:8]

    element.tail = None
    if element.tag not in ("text", "title"):
        element.text = None
    if len({(child.tag, child.get("style")) for child in element}) == 1 and element[0].tag == "use":
        element.set("style", element[0].get("style", ""))
        for child in element:
            child.attrib.pop("style", None)
    if (name := element.attrib.pop("id", None)) and element.tag != "g":
        element.set("id", local(name))
    for attribute, value in element.items():
        if attribute in ("href", "clip-path"):
            value = re.sub(r"#(\w+)", lambda found: "#" + local(found[1]), value)
        elif attribute == "style":
            value = re.sub(r"font-family:[^;]*;? ?", "", value)
            value = re.sub(r"#00000[1-7]", lambda found: f"var(--{_VARIABLES[found[0]]})", value)
        elif attribute in ("d", "x", "y", "transform"):
            value = re.sub(r"(\.\d)\d+", r"\1", " ".join(value.split()))
        element.set(attribute, value)
