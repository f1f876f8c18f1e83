"""How long the search thinks, and how that and its memory grow with the history and the samples."""

import argparse
import math
import time
import tracemalloc
from statistics import median

from simulation_world import Machine, World, drive, generate_history, with_drop

from otp_bisect.bisect.search.graph import Graph
from otp_bisect.bisect.search.search import Search
from otp_bisect.bisect.search.terms import Action, Options, SearchRun


class TimedSearch(Search):
    def __init__(self, graph: Graph, options: Options) -> None:
        super().__init__(graph, options)
        self.times: list[float] = []

    def next_action(self, seconds_left: float = math.inf) -> Action:
        start = time.perf_counter()
        action = super().next_action(seconds_left)
        self.times.append(time.perf_counter() - start)
        return action


def history_row(commits: int, jobs: int, hunts: int) -> str:
    """The worst case: every commit changes the runtime."""
    history = generate_history(commits, relevant=1.0)
    times = []
    for seed in range(hunts):
        world, _ = with_drop(history, 0.25, Machine(), seed)
        search = TimedSearch(world.history.graph, Options(jobs=jobs, seed=seed))
        drive(search, world)
        times += search.times
    world, _ = with_drop(history, 0.25, Machine(), 0)
    tracemalloc.start()
    graph = Graph(history.parents, history.good, history.bad, world.history.runtimes)
    drive(Search(graph, Options(jobs=jobs)), world)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cells = f"{median(times) * 1e3:.1f} ms | {max(times) * 1e3:.0f} ms | {peak / 1e6:.0f} MB"
    return f"| {commits:,} | {jobs} | {cells} |"


def samples_row(runs: int) -> str:
    """Resuming: tell a new search of all the runs of 15 builds, and ask it once."""
    history = generate_history(10_000)
    world: World = with_drop(history, 0.1, Machine(), 0)[0]
    commits = history.suspects[:: len(history.suspects) // 13]
    world.build(history.good, history.bad, *commits)
    blocks = [
        [SearchRun(c, world.run(c), 1.0) for c in (history.good, history.bad, probe, probe)]
        for probe in (commits[number % len(commits)] for number in range(runs // 4))
    ]
    graph, times = world.history.graph, []
    for _ in range(3):
        start = time.perf_counter()
        search = Search(graph)
        for block in blocks:
            search.observe(block)
        search.next_action()
        times.append(time.perf_counter() - start)
    return f"| {runs:,} | {median(times) * 1e3:.0f} ms |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--runs", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--hunts", type=int, default=3)
    args = parser.parse_args()
    print("| Commits | Jobs | Next action, median | Slowest | Memory |\n|---|---|---|---|---|")
    for commits in args.commits:
        for jobs in (1, 7):
            print(history_row(commits, jobs, args.hunts), flush=True)
    print("\n| Runs | Replay and next action |\n|---|---|")
    for runs in args.runs:
        print(samples_row(runs), flush=True)


if __name__ == "__main__":
    main()
