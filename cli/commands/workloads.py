"""`workloads`: the bundled ones."""

import click

from ...host.errors import UsageError
from ...host.spelling import closest
from ..options.command import Options, command


@command(
    "workloads",
    [click.Argument(["name"], required=False)],
    ("List them", "workloads"),
    ("The parameters and metrics of one", "workloads router"),
)
def workloads(options: Options) -> int:
    """List the bundled workloads."""
    from ...workloads.define.catalog import bundled
    from ..output.terminal import say, show_rows, text

    known, name = bundled(), options["name"]
    if name is None:
        show_rows((text(name, "bold"), item.description) for name, item in known.items())
        say()
        say("`otp-bisect workloads NAME` shows the parameters and metrics of one.")
        return 0
    if name not in known:
        raise UsageError(f"no bundled workload is named {name!r}", f"try {closest(name, known)}")
    workload = known[name]
    say(workload.description)
    say("\nParameters (--param NAME=VALUE), with their defaults:", "bold")
    show_rows(workload.parameters.items())
    say("\nMetrics (--metric NAME):", "bold")
    show_rows(
        (
            metric,
            item.unit,
            f"{item.better} is better" if item.better else "",
            "the default" if metric == workload.default_metric else "",
        )
        for metric, item in workload.metrics.items()
    )
    return 0
