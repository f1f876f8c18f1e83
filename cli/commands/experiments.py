"""The commands that measure: run, compare, sweep and nightly.

Here and in the other commands, what is slow to import is imported late, so that help is instant.
"""

from functools import partial

import click
from click.core import ParameterSource

from ...host.errors import UsageError
from ..options import shared
from ..options.command import Options, command
from ..options.option import Option, is_typed
from ..options.shared import REVISION
from ..options.values import Location


def _params(*own: click.Parameter, prebuilt: bool = True) -> list[click.Parameter]:
    """A command's own parameters, then the common ones."""
    runtimes = [shared.PREBUILT, shared.REPO, shared.FETCH] if prebuilt else [shared.REPO]
    return [
        *own,
        *shared.WORKLOAD,
        *shared.JUDGING,
        *runtimes,
        *shared.BUILDS,
        *shared.PROBES,
        *(shared.OUT, shared.fail_on_regression(default=not prebuilt), shared.JSON, shared.QUIET),
        *shared.CONFIG,
    ]


@command(
    "run",
    _params(
        click.Argument(["good"], type=REVISION, required=False, metavar="GOOD"),
        click.Argument(["bad"], type=REVISION, required=False, metavar="BAD"),
        *shared.SEARCH,
    ),
    ("Which release slowed the bundled router?", "run 21.3 22.3.4 --prebuilt"),
    ("Which commit slowed my module?", "run OTP-26 OTP-27 --workload slow.erl"),
    ("Which commit slowed my benchmark?", "run OTP-26 OTP-27 --command './bench.sh'"),
)
def run(options: Options) -> int:
    """Find the commit that made it worse, and why.

    GOOD and BAD are tags, branches, commit ids or versions (OTP-21 and 21 mean OTP-21.0). With
    kerl:NAME, asdf:VERSION, conda:VERSION or the path of an installation, they stand for what it
    was built from. If otp-bisect.toml sets `good`, BAD alone will do.
    """
    good, bad = _ends(click.get_current_context())
    from ...bisect.experiments.hunt.hunt import hunt
    from .run_experiment import run_experiment

    return run_experiment(options, lambda plan, progress: hunt(plan, good, bad, progress))


def _ends(ctx: click.Context) -> tuple[str, str]:
    from ..options.configuration import configured

    if is_typed(ctx, "good") and not is_typed(ctx, "bad") and (good := configured(ctx).get("good")):
        ctx.params.update(good=good, bad=ctx.params["good"])
        ctx.set_parameter_source("bad", ParameterSource.COMMANDLINE)
    if not (ctx.params["good"] and ctx.params["bad"]):
        missing = "BAD is" if ctx.params["good"] else "GOOD and BAD are"
        raise UsageError(
            f"{missing} missing",
            hint="name the faster revision, then the slower: `otp-bisect run OTP-21 OTP-23`",
        )
    return ctx.params["good"], ctx.params["bad"]


@command(
    "compare",
    _params(click.Argument(["sides"], nargs=-1, type=shared.TEXT, metavar="A B [C]...")),
    (
        "Two releases, and a remedy",
        "compare conda:21.3 conda:22.3.4 'conda:22.3.4 +Muacul 0'",
    ),
    ("A parameter of the workload", "compare conda:27 hibernate=true --workload idle-sockets"),
    ("A patch", "compare OTP-23 'OTP-23 patch:fix.patch'"),
)
def compare(options: Options) -> int:
    """Measure how runtimes, flags or patches differ.

    Each side is one quoted argument, and is measured against the first. It names a runtime as `run`
    does, or keeps that of the side before it. Then come any of:

    \b
      +Muacul 0     flags for the VM
      name=value    a parameter of the workload
      NAME=value    an environment variable (env:name=value if not in capitals)
      patch:FILE    a patch to the source
    """
    from ..options.sides import parse_sides

    variants = parse_sides(options["sides"])
    from ...bisect.experiments.compare import compare as experiment
    from .run_experiment import run_experiment

    return run_experiment(options, lambda plan, progress: experiment(plan, variants, progress))


@command(
    "sweep",
    _params(
        click.Argument(["first"], type=REVISION, metavar="FROM"),
        click.Argument(["last"], type=REVISION, metavar="TO"),
        Option(
            "--every",
            "Measure every Nth commit of the first-parent line instead of the releases.",
            section="Sweep",
            type=click.IntRange(min=1),
            metavar="N",
        ),
    ),
    ("Which version should we move to?", "sweep OTP-21 OTP-24 --prebuilt"),
    ("The curve between two releases", "sweep OTP-21 OTP-22 --every 100"),
)
def sweep(options: Options) -> int:
    """Measure the releases between two versions.

    Draws the curve, marks each step up or down, and prints the `run` command for each drop.
    """
    from ...bisect.experiments.sweep import sweep as experiment
    from .run_experiment import run_experiment

    first, last, every = options["first"], options["last"], options["every"]
    return run_experiment(
        options, lambda plan, progress: experiment(plan, first, last, every, progress)
    )


_nightly = partial(Option, section="Nightly")


@command(
    "nightly",
    _params(
        click.Argument(["ref"], type=REVISION),
        _nightly(
            "--state",
            "What one night hands to the next. Cache it in CI.",
            type=Location(folder=True),
            metavar="DIR",
            default="otp-bisect-state",
            show_default=True,
        ),
        _nightly(
            "--baseline",
            "The first baseline, for as long as the state has none.  [default: the head]",
            type=REVISION,
            metavar="REV",
        ),
        _nightly(
            "--accept",
            "Take the regression that the last night saw as the new normal.",
            is_flag=True,
            in_file=False,
        ),
        *shared.SEARCH,
        prebuilt=False,
    ),
    ("In a cron job", "nightly master --budget 3h"),
    ("Live with a known regression", "nightly master --accept"),
)
def nightly(options: Options) -> int:
    """Check whether a branch has got worse.

    Fetches, measures the head of REF against the last accepted commit, and finds the culprit when
    it is worse. A known regression is not hunted again, and a recovery is reported.
    """
    from ...bisect.experiments.nightly.nightly import NightlyOptions
    from ...bisect.experiments.nightly.nightly import nightly as experiment
    from .run_experiment import run_experiment

    watch = NightlyOptions(
        options["ref"], options["state"].absolute(), options["baseline"], options["accept"]
    )
    return run_experiment(options, lambda plan, progress: experiment(plan, watch, progress))
