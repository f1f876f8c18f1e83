"""Every report of a result, written into one folder."""

from pathlib import Path

from ..bisect.store.result import Result
from ..host.folders import write_atomically
from .formats.junit import junit
from .formats.page import report_page, trend_page
from .formats.spreadsheet import samples_csv
from .formats.summary import summary


def write_reports(result: Result, folder: Path) -> list[Path]:
    """Returns the files that it wrote."""
    formats = {
        "summary.md": summary,
        "junit.xml": junit,
        "samples.csv": samples_csv,
        "report.html": report_page,
    }
    if result.kind == "nightly":
        formats["trend.html"] = trend_page
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in formats.items():
        write_atomically(folder / name, draw(result))
    return [folder / name for name in formats]
