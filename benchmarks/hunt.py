"""Hunt through the 200-commit history with the router, from an empty cache, and compare with
`git bisect run`: the steps that it really takes there, times the documented build.

    python benchmarks/hunt.py [--documented-seconds N] [-- more options for `otp-bisect run`]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from otp_history import History, long_history

from otp_bisect.builds.settings import DEFAULT_BASE_IMAGE, BuildSettings
from otp_bisect.builds.toolchain.images import toolchain_image
from otp_bisect.host.engine import open_engine

OTP_BISECT = Path(sys.executable).with_name("otp-bisect")


def git_bisect_steps(history: History, folder: Path) -> int:
    """With a test that is never wrong and takes no time."""
    clone = ["git", "clone", "--quiet", "--shared", "--no-checkout", history.path, folder]
    subprocess.run(clone, check=True)
    test = f"""
        echo >> steps
        git grep -q erts_unfinished BISECT_HEAD -- erts/emulator/beam/erl_debug.c && exit 125
        ! git merge-base --is-ancestor {history.culprit} BISECT_HEAD"""
    for arguments in (["start", "--no-checkout", "bad", "good"], ["run", "sh", "-c", test]):
        subprocess.run(["git", "bisect", *arguments], cwd=folder, check=True, capture_output=True)
    return len((folder / "steps").read_text().splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documented-seconds", type=float, help="as builds.py measured it here")
    parser.add_argument("--out", default="otp-bisect-out/benchmark-hunt")
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_args()
    # Made once for each machine, so neither side is charged for it.
    base_image = os.environ.get("OTP_BISECT_BASE_IMAGE", DEFAULT_BASE_IMAGE)
    toolchain_image(open_engine("auto"), BuildSettings(base_image=base_image))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        history = long_history(folder / "otp.git")
        steps = git_bisect_steps(history, folder / "clone")

        def timed(*words: str | Path) -> float:
            started = time.monotonic()
            env = {**os.environ, "OTP_BISECT_CACHE": tempfile.mkdtemp(dir=folder)}
            subprocess.run([OTP_BISECT, *words, "--repo", history.path], check=True, env=env)
            return time.monotonic() - started

        documented = arguments.documented_seconds or timed("build", "good", "--builder=documented")
        seconds = timed("run", "good", "bad", "--out", arguments.out, *arguments.options)
    result = json.loads(Path(arguments.out, "result.json").read_text())
    blamed = [culprit["first_bad"] for culprit in result["culprits"]]
    right = result["verdict"] == "culprit" and blamed == [history.culprit]
    print("| Options | Right | Builds | Runs | Seconds | `git bisect` | Times faster |")
    print("|---|---|---|---|---|---|---|")
    print(
        f"| {' '.join(arguments.options)} | {'yes' if right else 'NO'} | {result['cost']['builds']}"
        f" | {result['cost']['runs']} | {seconds:.0f} | {steps} x {documented:.0f} s"
        f" | {steps * documented / seconds:.1f} |"
    )
    sys.exit(not right)


if __name__ == "__main__":
    main()
