"""The requests that a load generator reports as failed, though it exits with 0."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Requests:
    total: int
    refused: int  # Answered with a status that is an error.
    unanswered: int = 0


def requests_in(output: str) -> Requests | None:
    """From the report of wrk, ab, hey, oha or h2load."""

    def total(pattern: str) -> int:
        found = re.findall(pattern, output, re.MULTILINE)
        return sum(int(number) for text in found for number in re.findall(r"\d{1,18}", text))

    if answered := total(r"^ +(\d+) requests in \d\S*, \S+ read"):
        lost = total(r"^ +Socket errors: (.*)")
        return Requests(answered + lost, total(r"^ +Non-2xx or 3xx responses: (\d+)"), lost)
    if answered := total(r"^Complete requests: +(\d+)"):
        return Requests(answered, total(r"^Non-2xx responses: +(\d+)"))
    if answered := total(r"^ +\[\d{3}\]\s+(\d+) responses"):
        return Requests(answered, total(r"^ +\[[45]\d\d\]\s+(\d+) responses"))
    if asked := total(r"^requests: \d+ total, \d+ started, (\d+) done"):
        return Requests(asked, total(r"^requests: .* (\d+) failed"))
    return None
