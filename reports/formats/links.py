"""Which addresses become links."""

import re
from urllib.parse import quote

_WEB = re.compile(r"(https?://)(?:[^/\s]*@)?([\w.-]+(?::\d+)?(?:/\S*)?)", re.ASCII)


def link(url: str | None) -> str:
    """Without a user name or password, and empty for anything but a web address."""
    found = _WEB.fullmatch(url or "")
    return quote(found[1] + found[2], safe="/:%#?=+@,&", errors="replace") if found else ""
