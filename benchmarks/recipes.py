"""Run the `compare` commands of docs/recipes.md, and print their figures as a Markdown table.

    python benchmarks/recipes.py                      # all of them
    python benchmarks/recipes.py --only tls -- --engine native

The commands are read from the page, so the two cannot drift apart. What follows `--` is passed
on to each. Exits with 1 if a recipe does not give the finding that its section names.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from otp_bisect.bisect.store.result import Result, SideResult, load_result
from otp_bisect.reports.text.changes import ratio
from otp_bisect.reports.text.units import amount

PAGE = Path(__file__).resolve().parents[1] / "docs" / "recipes.md"
INCONCLUSIVE = 3


@dataclass(frozen=True)
class Recipe:
    title: str
    arguments: list[str]
    finding: str


def read_recipes(page: Path = PAGE) -> list[Recipe]:
    recipes = []
    for section in re.split(r"(?m)^## ", page.read_text(encoding="utf-8").replace("\\\n", "")):
        command = re.search(r"(?m)^otp-bisect (compare .*)", section)
        finding = re.search(r"Finding: `([\w-]+)`", section)
        if command and finding:
            recipes.append(Recipe(section.splitlines()[0], shlex.split(command[1]), finding[1]))
    return recipes


def run(recipe: Recipe, out: Path, options: list[str]) -> Result:
    tool = Path(sys.executable).with_name("otp-bisect")
    argv = [str(tool), *recipe.arguments, "--no-config", "--quiet", "--out", str(out), *options]
    status = subprocess.run(argv, stdout=sys.stderr, check=False).returncode
    if status not in (0, INCONCLUSIVE):
        sys.exit(f"{shlex.join(argv)} exited with {status}")
    return load_result(out / "result.json")


def level(result: Result, side: SideResult, name: str) -> tuple[float, int]:
    """The median, and the number of runs: of the judged ones, if they have this figure."""
    runs = [run for run in result.runs if run.subject == side.id]
    runs = [run for run in runs if name in run.metrics | run.counters]
    runs = [run for run in runs if run.judged] or runs
    return median((run.counters | run.metrics)[name] for run in runs), len(runs)


def rows(recipe: Recipe, result: Result) -> list[list[str]]:
    table = []
    for place, side in enumerate(result.subjects):
        value, runs = level(result, side, result.metric)
        first = place == 0
        table.append(
            [
                f"{recipe.title} (`{result.metric}`)" if first else "",
                f"`{side.label}`",
                amount(value, result.unit),
                ratio(side.against_good) if side.against_good and not first else "",
                amount(level(result, side, "peak_rss")[0], "B"),
                str(runs),
                ", ".join(f"`{finding.id}`" for finding in result.findings) if first else "",
            ]
        )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", help="recipes whose title holds this text")
    parser.add_argument("--budget", default="8m", help="for each recipe (default: 8m)")
    parser.add_argument("--out", type=Path, help="keep the reports in this folder")
    parser.add_argument("options", nargs="*", help="for `otp-bisect compare`")
    given = parser.parse_args()
    recipes = [each for each in read_recipes() if given.only.lower() in each.title.lower()]
    if not recipes:
        parser.error(f"no recipe's title holds {given.only!r}")
    print("| Recipe | Side | Median | Against the first | Peak RSS | Runs | Findings |")
    print("|---|---|--:|---|--:|--:|---|", flush=True)
    missed = []
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in recipes:
            out = (given.out or Path(scratch)) / recipe.finding
            result = run(recipe, out, ["--budget", given.budget, *given.options])
            for row in rows(recipe, result):
                print(f"| {' | '.join(row)} |", flush=True)
            if recipe.finding not in [finding.id for finding in result.findings]:
                missed.append(recipe.finding)
    if missed:
        sys.exit(f"not found: {', '.join(missed)}")


if __name__ == "__main__":
    main()
