"""A site's sentences, which its pages and its feed share."""

from datetime import datetime

from ...bisect.store.decisions import Located
from ...bisect.store.nights import PASSED, RUNS, Reading
from ..text import changes, labels
from ..text.numbers import count
from ..text.strings import listed, sentence
from ..text.trouble import trouble_change
from .content import Entry, Site
from .public import public
from .sources import Fate, Source

_FATES: dict[Fate, tuple[str, str]] = {
    "stands": ("Stands", "worse"),
    "unsettled": ("Not settled", "unsure"),
    "gone": ("Gone", "better"),
    "accepted": ("Accepted", "neutral"),
    "baseline-moved": ("Baseline moved", "neutral"),
    "dropped": ("No longer reported", "neutral"),
}


def day(date: datetime) -> str:
    return f"{date:%Y-%m-%d}"


def revision(name: str) -> str:
    return public(labels.short(name))


def metric(name: str) -> str:
    return public(name, 60) if name != RUNS else "runs"


def title(site: Site) -> str:
    return f"Erlang/OTP {listed([source.title for source in site.watched], 3) or 'releases'}"


def status(site: Site) -> tuple[str, str]:
    if site.standing:
        return count(len(site.standing), "regression"), "worse"
    if site.unsettled or _is_open(site):
        return "Not settled", "unsure"
    return "No regression stands", "fine"


def headline(site: Site) -> str:
    nightly = [entry for entry in site.standing if entry.source.nights]
    swept = [entry.regression.lasts_to for entry in site.standing if not entry.source.nights]
    sentences = []
    if nightly:
        where = listed(list(dict.fromkeys(entry.source.title for entry in nightly)), 3)
        verb = "stands" if len(nightly) == 1 else "stand"
        sentences.append(f"{count(len(nightly), 'regression')} {verb} on {where}.")
    elif any(source.nights[-1].outcome not in PASSED for source in site.watched):
        sentences.append("The latest night did not settle whether anything got worse.")
    elif site.watched:
        where = listed([source.title for source in site.watched], 3)
        sentences.append(f"No regression stands on {where}.")
    if swept:
        verb = "lasts" if len(swept) == 1 else "last"
        end = revision(swept[0]) if len(set(swept)) == 1 else "the end"
        sentences.append(f"In a sweep, {count(len(swept), 'regression')} {verb} to {end}.")
    elif not site.watched:
        sentences.append("No regression is shown to last to the end of a sweep.")
    return " ".join(sentences)


def _is_open(site: Site) -> bool:
    is_open = any(source.nights[-1].outcome not in PASSED for source in site.watched)
    lasts = (
        track[-1]
        for benchmark in site.benchmarks
        for source in benchmark.current
        for track in source.tracks[benchmark.name].values()
    )
    return is_open or any(last and last.status != "within" for last in lasts)


def latest_night(source: Source) -> str:
    night = source.nights[-1]
    head, baseline = revision(night.head), revision(night.baseline)
    what = "the baseline itself" if head == baseline else f"against the baseline {baseline}"
    nights = f"{count(len(source.nights), 'night')} since {source.stops[0]}"
    who = "the head" if source.title == head else source.title
    return f"On {day(night.date)}, {who} was at {head}, {what}. {nights}."


def why_no_reading(source: Source) -> str:
    if source.nights and not any(source.nights[-1].benchmarks.values()):
        return "same runtime" if source.nights[-1].outcome in PASSED else "no figures"
    return "not in the latest result"


def stops_of_losses(sweep: Source, benchmark: str, name: str) -> set[str]:
    """After a gain, such a stop may still be better than the first."""
    own = (one for one in sweep.regressions if (one.benchmark, one.metric) == (benchmark, name))
    return {revision(one.after) for one in own}


def tone(reading: Reading | None) -> str:
    if not reading or reading.status == "within":
        return "better" if reading and reading.is_better else ""
    return "worse" if reading.status == "worse" else "unsure"


def figure(name: str, reading: Reading) -> str:
    """+21%. A word says whatever a colour does."""
    if reading.status == "worse" and (reading.trouble or (name == RUNS and reading.better)):
        return "fail"
    if reading.ratio is None:
        return {"within": "pass" if name == RUNS else "same"}.get(reading.status, reading.status)
    return changes.signed_beside(reading.ratio, reading)


def judgement(reading: Reading) -> str:
    """What `figure` leaves to its colour."""
    if reading.ratio is None or reading.trouble:
        return ""
    return {"unsure": "undecided"}.get(tone(reading), tone(reading))


def fate(entry: Entry) -> tuple[str, str]:
    if entry.regression.fate == "stands" and not entry.is_current:
        return f"Lasts to {revision(entry.regression.lasts_to)}", "neutral"
    return _FATES[entry.regression.fate]


def loss(entry: Entry) -> str:
    """time rose by 21% (18% to 24%)"""
    name, reading = entry.regression.metric, entry.regression.reading
    if reading.trouble:
        return trouble_change(reading.trouble)
    if name == RUNS:
        return "it fails" if reading.better else "something in it is worse or fails"
    if reading.ratio is None:
        return "its answer has changed" if name == "answer" else f"{metric(name)} is worse"
    return f"{metric(name)} {changes.moved(reading)}"


def when(entry: Entry) -> str:
    found, source = entry.regression, entry.source
    before, after = revision(found.before), revision(found.after)
    if not source.nights:
        last = revision(found.lasts_to)
        later = {
            "stands": f" It is still there in {last}." * (last != after),
            "gone": f" It was won back later, and {last} is not clearly worse than {before}.",
        }.get(found.fate, f" It is not shown to last up to {last}.")
        return f"In a sweep, from {before} to {after}.{later}"
    first, last = day(found.first_seen), day(found.last_seen)
    seen = f"on {first}" if first == last else f"from {first} to {last}"
    ending = ""
    if found.ended:
        ending = f" {_FATES[found.fate][0]} on {day(found.ended)}."
    elif found.fate == "unsettled":
        ending = " The latest night neither showed it nor ruled it out."
    against = f"the baseline {before}"
    if found.reading.against:
        against = f"{revision(found.reading.against)}, which was better than {against}"
    return f"On {source.title} {seen}, against {against}.{ending}"


def alone(entry: Entry) -> str:
    measured = entry.regression.reading.alone
    if not measured or measured.ratio is None:
        return ""
    return sentence(changes.alone(measured))


def place_label(entry: Entry) -> str:
    """A hunt among prebuilt releases names no commit."""
    is_commit = all(labels.is_commit_id(one.first_bad) for one in entry.regression.located)
    return "Commit" if is_commit else "Cause"


def place(found: Located) -> str:
    """For what is not one commit with a subject."""
    before, after = revision(found.last_good), revision(found.first_bad)
    if not found.is_exact:
        return f"after {before}, and no later than {after}"
    return f"{'commit' if labels.is_commit_id(found.first_bad) else 'release'} {after}"


def caveat(entry: Entry) -> str:
    found = entry.regression
    if not found.located:
        return "No hunt has confirmed a commit."
    if found.confirmed and found.confirmed < found.last_seen:
        return f"A hunt confirmed this on {day(found.confirmed)}, and none has since."
    return ""
