"""`cache`: what is kept, and making room."""

import click

from ...host.sizes import format_size
from ...reports.text.numbers import count
from ..options import shared
from ..options.command import Options, command
from ..options.option import Option


@command(
    "cache",
    [
        click.Argument(
            ["action"],
            type=click.Choice(["show", "prune", "clear", "path"]),
            default="show",
            metavar="[show|prune|clear|path]",
        ),
        Option(
            "--keep",
            "Prune down to this size.  [default: the cache's limit]",
            type=shared.TEXT,
            metavar="SIZE",
            in_file=False,
        ),
    ],
    ("What takes the room?", "cache"),
    ("Remove what was used longest ago", "cache prune --keep 2GB"),
)
def cache(options: Options) -> int:
    """Show the cache's size, or prune it.

    `prune` removes what was used longest ago, and `clear` all; both spare what a running experiment
    uses. `path` prints where the cache is. OTP_BISECT_CACHE moves it, and OTP_BISECT_CACHE_LIMIT
    sets its limit.
    """

    from ...builds.cache import pruning
    from ...host.errors import UsageError
    from ...host.folders import cache_root
    from ..output.terminal import say, show_rows

    action, keep = options["action"], options["keep"]
    if keep and action != "prune":
        raise UsageError("--keep is for pruning", hint=f"otp-bisect cache prune --keep {keep}")
    if action == "path":
        say(str(cache_root()))
        return 0
    limit = pruning.size_limit()
    if action != "show":
        size = 0 if action == "clear" else pruning.parse_size(keep, "--keep") if keep else limit
        say(f"Freed {format_size(pruning.prune(size))}.")
    areas = [area for area in pruning.usage() if area.entries]
    total = format_size(sum(area.bytes for area in areas))
    say(f"{cache_root()} holds {total}, of at most {format_size(limit)}.", "bold")
    if areas:
        rows = [(area.name, format_size(area.bytes), count(area.entries, "item")) for area in areas]
        show_rows(rows, right=[1])
    return 0
