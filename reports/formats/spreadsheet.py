"""samples.csv: one row for each start of the workload."""

import csv
import io

from ...bisect.store.result import Result
from ..text.strings import one_line

_COLUMNS = [
    "subject", "label", "revision", "role", "vm_flags",
    "purpose", "block", "started", "seconds", "judged", "timed_out", "work",
]  # fmt: skip


def _text(value: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula."""
    line = one_line(value)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def samples_csv(result: Result) -> str:
    metrics = list(dict.fromkeys(name for run in result.runs for name in run.metrics))
    counters = sorted({name for run in result.runs for name in run.counters})
    described = {
        subject.id: [
            _text(value)
            for value in (subject.label, subject.revision or "", subject.role, subject.vm_flags)
        ]
        for subject in result.subjects
    }
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    measured = [f"metric.{name}" for name in metrics] + [f"counter.{name}" for name in counters]
    writer.writerow(_COLUMNS + [_text(name) for name in measured])
    for run in result.runs:
        writer.writerow(
            [
                _text(run.subject),
                *described.get(run.subject, [""] * 4),
                run.purpose,
                run.block,
                run.started.isoformat(),
                run.seconds,
                int(run.judged),
                int(run.timed_out),
                run.work,
                *(run.metrics.get(name) for name in metrics),
                *(run.counters.get(name) for name in counters),
            ]
        )
    return output.getvalue()
