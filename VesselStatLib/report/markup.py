"""Building HTML in which text stays text: every string is escaped unless it is `Html`."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from numbers import Integral, Real

from .. import __version__

_VOID = ("img", "input", "meta")
# No script, and nothing from a network, whatever a page comes to hold.
_POLICY = "default-src 'none'; img-src data: file: 'self'; style-src 'unsafe-inline'"


class Html(str):
    """Markup that has been escaped already."""


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An element. An underscore ends an attribute's name that is a keyword, or stands for its hyphen."""
    pairs = (f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    start = f"<{name}{''.join(pairs)}>"
    return Html(start if name in _VOID else f"{start}{inside}</{name}>")


def table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> Html:
    """A table that scrolls sideways on a narrow screen."""
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    body = tag("tbody", *(tag("tr", *(tag("td", shown(value)) for value in row)) for row in rows))
    return tag("div", tag("table", head, body), class_="table")


def shown(value: object) -> str:
    """A value for people to read: numbers to three figures, or to the unit if they have more."""
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        number = float(value)
        return "–" if number != number else f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
    return value if isinstance(value, str) else str(value)


def page(title: str, *body: str) -> str:
    """A whole document, with its style sheet inside it."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("style.css").read_text("utf-8"))),
    )
    footer = tag("footer", f"VesselStat {__version__}. Research software, not a medical device.")
    return f"<!doctype html>\n{tag('html', head, tag('body', tag('h1', title), *body, footer), lang='en')}\n"
