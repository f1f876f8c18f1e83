"""Remove what a program wrote for a terminal from the output that we quote."""

import re

_ESCAPE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                  # Colours and cursor moves.
    | \x1b \] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )   # Links and window titles.
    | \x1b [ -/]* [0-~]                            # Character sets, as `tput sgr0` chooses.
    | [\x0e\x0f]
    """,
    re.VERBOSE,
)


def without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)
