"""New regressions as an Atom feed (RFC 4287).

A site does not know its address, so its ids are UUIDs, and its links are relative to the feed.
"""

from datetime import datetime
from uuid import NAMESPACE_URL, uuid5
from xml.etree import ElementTree

from ..text.strings import printable, sentence
from . import words
from .content import Entry, Site
from .public import public

MOST_ENTRIES = 200


def feed(site: Site) -> str:
    sources, entries = [*site.watched, *site.sweeps], site.entries[:MOST_ENTRIES]
    oldest = min(site.watched or site.sweeps, key=lambda source: source.key)
    root = ElementTree.Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(root, "id", _id(oldest.key))
    _add(root, "title", f"Regressions in {words.title(site)}")
    _add(root, "updated", _time(max(source.date for source in sources)))
    _add(ElementTree.SubElement(root, "author"), "name", "otp-bisect")
    ElementTree.SubElement(root, "link", href="index.html")
    ElementTree.SubElement(root, "link", rel="self", href="feed.xml")
    root.extend(map(_entry, entries))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _entry(entry: Entry) -> ElementTree.Element:
    found, element = entry.regression, ElementTree.Element("entry")
    where = "" if entry.source.nights else found.after
    _add(element, "id", _id(found.benchmark, found.metric, where, found.news.isoformat()))
    seen = f"in {words.revision(where)}" if where else f"on {entry.source.title}"
    _add(element, "title", f"{entry.benchmark.title} {seen}: {words.loss(entry)}")
    _add(element, "published", _time(found.news))
    _add(element, "updated", _time(found.ended or found.last_seen))
    ElementTree.SubElement(element, "link", href=entry.benchmark.page)
    lines = [f"{words.fate(entry)[0]}.", words.when(entry), words.alone(entry)]
    for one in found.located:
        lines.append(f"Cause: {words.place(one)}" + (f" ({one.title})." if one.title else "."))
    lines += [words.caveat(entry), sentence(public(found.reading.cause, 400))]
    _add(element, "summary", " ".join(filter(None, lines)))
    return element


def _add(parent: ElementTree.Element, tag: str, text: str) -> None:
    ElementTree.SubElement(parent, tag).text = printable(text)


def _id(*parts: str) -> str:
    return uuid5(NAMESPACE_URL, f"otp-bisect {parts!a}").urn


def _time(date: datetime) -> str:
    return date.isoformat(timespec="seconds")
