"""Strike `otp-bisect run` at seeded moments, and check that it resumes to the right answer.

    python benchmarks/strikes.py [--strikes 100] [--in-docker 12] [--interleaved 24] [--seed 1]

tests/support/strikes.py has the checks. The exit status is 1 if any of them failed.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.strikes import BLOWS, CHILD_KILLED, MOMENTS, SIGNALS, Strike, Victim

STRIKES_A_HUNT = 12


def draw(chance: random.Random, first: bool, engine: str) -> Strike:
    """A hunt clones only once, and only its runs are in containers."""
    if first and engine == "native":
        return Strike(chance.choice(list(SIGNALS)), "clone")
    moment = chance.choice(MOMENTS[1:] if engine == "native" else ("run", "run", "write"))
    blows = [blow for blow in BLOWS if blow != CHILD_KILLED or moment != "write"]
    return Strike(chance.choice(blows), moment, damages_cache=chance.random() < 0.15)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strikes", type=int, default=100)
    parser.add_argument("--in-docker", type=int, default=12)
    parser.add_argument("--interleaved", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    chance = random.Random(options.seed)
    landed: Counter[tuple[str, str]] = Counter()
    faults: list[str] = []
    hunts = 0
    shares = {
        ("native", False): options.strikes - options.in_docker - options.interleaved,
        ("native", True): options.interleaved,
        ("docker", False): options.in_docker,
    }
    for (engine, interleaved), left in shares.items():
        while left > 0 and not faults:
            with tempfile.TemporaryDirectory() as folder:
                commits = 64 if engine == "native" else 4
                victim = Victim(folder, chance.getrandbits(32), engine, commits, interleaved)
                for number in range(min(left, STRIKES_A_HUNT)):
                    if not victim.strike(draw(chance, number == 0, engine)):
                        break
                    left -= 1
                victim.finish()
            hunts += 1
            landed += victim.landed
            faults += victim.faults
            print(f"{engine}: {left} strikes to go", file=sys.stderr)

    print(f"| Blow | {' | '.join(f'In a {moment}' for moment in MOMENTS)} |")
    print("|---" * (len(MOMENTS) + 1) + "|")
    for blow in BLOWS:
        print(f"| {blow} | {' | '.join(str(landed[blow, moment]) for moment in MOMENTS)} |")
    damaged = landed["cache damaged", "between starts"]
    print(
        f"\n{landed.total() - damaged} strikes on {hunts} hunts, {options.in_docker} of them in "
        f"Docker and {options.interleaved} on an interleaved service, and {damaged} damaged cache "
        f"entries. Failed checks: {len(faults)}."
    )
    print(*faults, sep="\n\n", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
