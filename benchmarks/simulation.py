"""Seeded hunts that drive the real search, beside git bisect and git_bayesect on the same noise.

Nothing here is timed: seconds are simulated, so a busy machine gives the same tables.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from simulation_peers import GitBayesect, GitBisect
from simulation_world import (
    ROUGH,
    History,
    Machine,
    Trouble,
    World,
    drive,
    generate_history,
    read_history,
    with_drop,
    with_trouble,
)

from otp_bisect.bisect.search.search import Search
from otp_bisect.bisect.search.terms import Options, Watched

BUDGET = 4 * 3600
DEFAULTS = Options()
KINDS = ("collapse", "crash", "timeout")


@dataclass(frozen=True)
class Row:
    name: str
    drop: float
    machine: Machine
    jobs: int = 1
    budget: float = BUDGET
    trouble: Trouble | None = None
    everywhere: bool = False
    """The trouble is the machine's, and no commit's."""

    @property
    def has_culprit(self) -> bool:
        return bool(self.drop or (self.trouble and not self.everywhere))

    @property
    def has_peers(self) -> bool:
        """They know one number, and only runs that complete."""
        return not (self.trouble or self.machine.metrics)


ROWS = (
    Row("25%, 10% noise", 0.25, Machine()),
    Row("10%, 10% noise", 0.10, Machine()),
    Row("25%, rough", 0.25, ROUGH),
    Row("10%, rough, 1% offset", 0.10, replace(ROUGH, offset=0.01)),
    Row("none, rough", 0.0, ROUGH),
    Row("25%, 10% noise, a run costs a build", 0.25, Machine(run_seconds=100), budget=1e6),
    Row("25%, 10% noise, 7 workers", 0.25, Machine(), jobs=7),
    Row("10%, 10% noise, out of time", 0.10, Machine(), budget=1500),
    *(Row(f"15% of BAD's runs: {kind}", 0.0, Machine(), trouble=Trouble(kind)) for kind in KINDS),
    *(
        Row(f"15% of all runs: {kind}", 0.0, Machine(), trouble=Trouble(kind), everywhere=True)
        for kind in KINDS
    ),
    Row("20 metrics, none moved", 0.0, Machine(metrics=19)),
)


@dataclass(frozen=True)
class Score:
    exact: bool
    wrong: bool
    builds: int
    rounds: int
    runs: int
    seconds: float
    claim: float | None = None
    all_clear: bool = False


def score(world: World, exact: bool, wrong: bool, claim: float | None = None) -> Score:
    return Score(exact, wrong, world.builds, world.rounds, world.runs, world.seconds, claim)


def ours(history: History, row: Row, seed: int) -> Score:
    """Exact: the culprit and nobody else. Wrong: any commit or range that is not the culprit's."""
    if row.trouble and row.has_culprit:
        world, culprit = with_trouble(history, row.trouble, row.machine, seed)
    else:
        world, culprit = with_drop(history, row.drop, row.machine, seed)
        world.trouble = row.trouble
    watched = tuple(Watched(f"m{number}", "lower") for number in range(row.machine.metrics))
    search = Search(world.history.graph, Options(watched=watched, jobs=row.jobs, seed=seed))
    outcome = drive(search, world, row.budget)
    all_clear = outcome.verdict == "no-regression"
    if not row.has_culprit:
        return replace(score(world, all_clear, bool(outcome.culprits)), all_clear=all_clear)
    runtimes = world.history.runtimes
    right = [runtimes[culprit] in map(runtimes.get, c.candidates) for c in outcome.culprits]
    claim = min((c.probability for c in outcome.culprits), default=None)
    exact = outcome.verdict == "culprit" and all(right)
    return replace(score(world, exact, not all(right), claim), all_clear=all_clear)


def git_bisect(peer: GitBisect, history: History, row: Row, seed: int) -> Score:
    world, culprit = with_drop(history, row.drop, row.machine, seed)
    named = peer.hunt(world, DEFAULTS.min_change)
    exact = named == (culprit if row.drop else None)
    return score(world, exact, named is not None and not exact)


def git_bayesect(peer: GitBayesect, history: History, row: Row, seed: int) -> Score:
    world, _ = with_drop(history, row.drop, row.machine, seed)
    exact = peer.hunt(world, row.drop, DEFAULTS.confidence) == peer.right_answer(world)
    return score(world, exact, not exact)


def print_row(row: Row, method: str, scores: Sequence[Score]) -> None:
    cells = [
        row.name,
        method,
        len(scores),
        f"{fmean(s.exact for s in scores):.1%}",
        f"{fmean(s.wrong for s in scores):.1%}",
        f"{fmean(s.builds for s in scores):.1f}",
        f"{fmean(s.runs for s in scores):.0f}",
        f"{fmean(s.seconds for s in scores) / 60:.0f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_remarks(results: dict[Row, list[Score]]) -> None:
    print()
    for row, scores in results.items():
        if row.has_culprit:
            print(f"{row.name}: {sum(s.all_clear for s in scores)} hunts gave a false all-clear.")
        else:
            print(f"{row.name}: 2 builds in {fmean(s.builds == 2 for s in scores):.1%} of hunts.")
        if row.jobs > 1:
            rounds = dict(sorted(Counter(s.rounds for s in scores).items()))
            print(f"{row.name}: hunts by their rounds of builds: {rounds}.")
    claims = [(s.claim, s.wrong) for row in results.values() for s in row if s.claim is not None]
    print("\n| Claimed probability | Hunts | Mean claim | Right |\n|---|---|---|---|")
    for low, high in ((0, 0.9), (0.9, 0.99), (0.99, 0.995), (0.995, 1)):
        if held := [(claim, wrong) for claim, wrong in claims if low <= claim < high]:
            claimed, right = fmean(c for c, _ in held), fmean(not wrong for _, wrong in held)
            print(f"| {low:.1%} to {high:.1%} | {len(held)} | {claimed:.2%} | {right:.2%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", nargs="?", type=Path, help="TSV; default: a generated graph")
    parser.add_argument("--good", default="OTP-21.0")
    parser.add_argument("--bad", default="OTP-23.0")
    parser.add_argument("--hunts", type=int, default=1000, help="for each row")
    parser.add_argument("--peer-hunts", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="+", choices=range(1, len(ROWS) + 1))
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if args.history:
        history = read_history(args.history, args.good, args.bad)
    else:
        history = generate_history(9500)
    print(f"{len(history.parents)} commits, {len(history.suspects)} of which change the runtime.\n")

    bisect, bayesect = GitBisect(history), GitBayesect(history)
    seeds = range(args.first_seed, args.first_seed + args.hunts)
    peer_seeds = range(args.first_seed, args.first_seed + args.peer_hunts)
    print("| Drop and noise | Method | Hunts | Exact | Wrong | Builds | Runs | Minutes |")
    print("|---" * 8 + "|")
    results = {}
    for row in [ROWS[number - 1] for number in args.rows] if args.rows else ROWS:
        if seeds:
            results[row] = [ours(history, row, seed) for seed in seeds]
            print_row(row, "otp-bisect", results[row])
        if peer_seeds and row.jobs == 1 and row.budget >= BUDGET and row.has_peers:
            print_row(row, "git bisect", [git_bisect(bisect, history, row, s) for s in peer_seeds])
            if row.drop:
                scores = [git_bayesect(bayesect, history, row, s) for s in peer_seeds]
                print_row(row, "git_bayesect", scores)
    print_remarks(results)


if __name__ == "__main__":
    main()
