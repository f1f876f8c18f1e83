"""How the time, memory and size of the reports grow with the number of samples."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

from otp_bisect.bisect.store.result import load_result
from otp_bisect.reports.write import write_reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path, help="a result.json, whose runs are repeated")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10, 100])
    options = parser.parse_args()
    result = load_result(options.result)
    print("| Runs | Time, over the first row's | report.html | Peak memory |")
    print("|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_reports(result, folder)  # Loads fonts and modules.
        first = None
        for times in options.times:
            larger = result.model_copy(update={"runs": result.runs * times})
            started = time.process_time()
            write_reports(larger, folder)
            seconds = time.process_time() - started
            first = first or seconds
            size = (folder / "report.html").stat().st_size / 1e6
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
            print(
                f"| {len(larger.runs):,} | {seconds / first:.2f} | {size:.2f} MB | {peak:.0f} MB |"
            )


if __name__ == "__main__":
    main()
