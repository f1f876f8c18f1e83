"""`report` on a folder of nights and sweeps."""

import re
import shutil
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from urllib.parse import urldefrag
from xml.etree import ElementTree

import pytest
from site_scale import made_up_nights

from otp_bisect.bisect.experiments.nightly.archive import read_archive
from otp_bisect.bisect.experiments.nightly.state import RecordedNight, State, load_state, save_state
from otp_bisect.bisect.store.curves import Curve, Move, Point
from otp_bisect.bisect.store.decisions import Located
from otp_bisect.bisect.store.nights import RUNS, NightRecord, Reading, append_night
from otp_bisect.bisect.store.result import CheckedWorkload, End, Ratio, Step, save_result
from otp_bisect.cli.main import execute
from otp_bisect.reports.site.public import public, slug
from support import results
from support.commands import on_the_site, otp_bisect  # noqa: F401
from support.results import revision

# ruff: noqa: F811
STORED = Path(__file__).parents[1] / "bisect"
ATOM = {"": "http://www.w3.org/2005/Atom"}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
PASSES = Reading(**results.about(1.0))
UNDECIDED = Reading(status="undecided", **results.about(1.1, 0.2))
A, B = revision(100), revision(200)


def worse(*commits):
    located = [Located(first_bad=c, last_good=revision(99), title="Slow down") for c in commits]
    return Reading(status="worse", located=located, **results.about(1.5))


def night(reading, outcome=None, **fields):
    outcomes = {"worse": "regression", "within": "no-regression", "undecided": "unfinished"}
    benchmarks = {"survey/ets/insert": {"time": reading}}
    return {"outcome": outcome or outcomes[reading.status], "benchmarks": benchmarks, **fields}


def keep(nights, folder="state", first=0):
    Path(folder).mkdir(exist_ok=True)
    for day, fields in enumerate(nights, first):
        date = results.STARTED + timedelta(days=day)
        usual = {"ref": "master", "baseline": revision(0), "is_suite": True}
        usual["head"] = revision(day + 1)
        append_night(NightRecord(format=1, date=date, **usual | fields), Path(folder))


def save(result, folder):
    Path(folder).mkdir(parents=True)
    save_result(result, Path(folder, "result.json"))


def text_of(folder="site"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return "\n".join(f"{path}\n{path.read_text(encoding='utf-8')}" for path in files)


FAILS = {"survey": {RUNS: Reading(status="worse")}}


@pytest.mark.parametrize(
    ("later", "fate", "blamed"),
    [
        ([night(worse(A))], "stands", [A]),
        ([night(worse(B))], "stands", [B]),
        ([night(worse())], "stands", [A]),
        ([night(worse(), is_suite=False)], "stands", []),
        ([night(UNDECIDED)], "unsettled", [A]),
        ([night(UNDECIDED), night(worse(A))], "stands", [A]),
        ([night(PASSES)], "gone", [A]),
        ([night(None, "recovered", benchmarks={"survey": {}})], "gone", [A]),
        ([night(PASSES, "accepted", baseline=B)], "accepted", [A]),
        ([night(PASSES, baseline=B)], "baseline-moved", [A]),
        ([night(PASSES, benchmarks={"other": {"time": PASSES}})], "dropped", [A]),
        ([night(None, "regression", benchmarks=FAILS)], "unsettled", [A]),
    ],
)
def test_a_regression_stands_only_while_the_latest_night_shows_it(otp_bisect, later, fate, blamed):
    keep([night(PASSES), night(worse(A)), *later])
    assert on_the_site()[-1] == (fate, blamed)


def test_a_loss_that_comes_back_does_not_inherit_the_old_commit(otp_bisect):
    keep([night(worse(A)), night(PASSES), night(worse())])
    assert on_the_site() == [("stands", []), ("gone", [A])]


def test_an_open_night_is_no_all_clear(otp_bisect):
    keep([night(worse(A)), night(UNDECIDED)])
    assert "did not settle" in otp_bisect("report", "state").out
    assert "No regression" not in Path("otp-bisect-out/site/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("fields", "shown"),
    [({}, "Rework part 313"), ({"gradual": True}, "no later than"), ({"confirmed": False}, None)],
)
def test_a_commit_is_named_only_if_a_hunt_confirmed_it(otp_bisect, fields, shown):
    nights = results.nightly().nights[:4]
    save(results.hunt(kind="nightly", nights=nights, culprits=[results.culprit(**fields)]), "all/4")
    assert "1 regression stands" in otp_bisect("report", "all", "--out", "site").out
    text = text_of()
    assert (shown or "No hunt has confirmed a commit") in text
    assert (revision(313)[:10] in text, "part 313" in text) == (bool(shown), not fields)


def test_a_night_of_releases_speaks_of_no_branch_or_commit(otp_bisect):
    keep([night(worse("27.0"), ref="27.3", head="27.3")])
    otp_bisect("report", "state", "--out", "site")
    for words in ("the head was at 27.3", "<dt>Cause</dt>", "survey/ets/insert on 27.3: time"):
        assert words in text_of()


def test_states_do_not_end_each_others_regressions_unless_one_follows_the_other(otp_bisect):
    keep([night(PASSES), night(worse(A))], "arm")
    keep([night(PASSES, ref="maint")] * 2, "maint", first=5)
    assert on_the_site() == [("stands", [A])]
    keep([night(PASSES, baseline=B)], "begun-afresh", first=9)
    assert on_the_site() == [("baseline-moved", [A])]


def test_a_state_of_an_older_release_makes_a_site_and_goes_on(otp_bisect):
    Path("state").mkdir()
    shutil.copy(STORED / "experiments/nightly_state_1.json", "state/state.json")
    assert "1 regression stands on master" in otp_bisect("report", "state", "--out", "site").out
    assert "no later than 85bd95653e" in text_of()
    fixed = {"benchmarks": {"api": {"throughput": PASSES}}, "is_suite": False}
    state = load_state(Path("state/state.json"))
    keep([night(PASSES, "recovered", baseline=state.baseline, **fixed)], first=400)
    (nights,) = read_archive(Path("state")).series
    assert [list(one.benchmarks) for one in nights] == [["api"]] * 5
    assert [fate for fate, _ in on_the_site()] == ["gone"]


def test_an_older_state_of_a_suite_names_no_exact_commit(otp_bisect):
    nights = [
        RecordedNight(metric="time", **results.night(day, outcome).model_dump())
        for day, outcome in enumerate(["baseline", "regression"])
    ]
    state = State(ref="master", baseline=revision(0), nights=nights, worse_cells={"api time": A})
    save_state(state, Path())
    assert "1 regression stands" in otp_bisect("report", ".", "--out", "site").out
    assert f"no later than {A[:10]}" in text_of()


def swept(**levels):
    sides = [
        results.subject(f"{name[1:]}.0", level, revision=f"{name[1:]}.0", position=at)
        for at, (name, level) in enumerate(levels.items())
    ]
    steps = [
        Step(before=a.id, after=b.id, worse=ratio < 1, **results.about(ratio))
        for a, b in pairwise(sides)
        if abs((ratio := b.against_good.ratio / a.against_good.ratio) - 1) > 0.25
    ]
    good, bad = (End(name=s.id, revision=s.id, label=s.id) for s in (sides[0], sides[-1]))
    return results.measured(sides, 1, kind="sweep", steps=steps, good=good, bad=bad)


@pytest.mark.parametrize(
    ("levels", "fates"),
    [
        ({"v23": 0.5, "v24": 0.5}, ["stands"]),
        ({"v23": 0.7, "v24": 0.7}, ["stands"]),
        ({"v23": 1.0, "v24": 1.0}, ["gone"]),
        ({"v23": 1.0, "v24": 0.4}, ["stands", "unsettled"]),
    ],
)
def test_a_sweeps_loss_stands_if_every_later_stop_has_it(otp_bisect, levels, fates):
    save(swept(v21=1.0, v22=0.5, **levels), "sweep")
    assert on_the_site() == [(fate, []) for fate in fates]


def test_a_sweep_takes_its_commit_from_the_hunt_of_that_step_and_yields_to_a_longer_one(otp_bisect):
    save(swept(v21=1.0, v22=1.0, v23=0.5), "all/sweep")
    save(results.hunt(each=0), "all/hunt")  # From 21.0 to 23.0, which is not the step.
    assert on_the_site() == [("stands", [])]
    good = End(name="OTP-22", revision=revision(0), label="OTP-22.0")
    save(results.hunt(each=0, good=good), "all/step")
    assert on_the_site() == [("stands", [revision(313)])]
    assert "1 regression lasts" in otp_bisect("report", "all").out
    save(swept(v22=1.0, v23=0.5, v24=1.0), "all/longer")
    assert "No regression" in otp_bisect("report", "all").out


def test_the_sweep_of_a_suite_gives_each_benchmark_its_page(otp_bisect):
    def curve(name, levels, stands):
        points = [Point(stop="21.0", value=1, against_first=Ratio(ratio=1))]
        for stop, level in zip(("22.0", "23.0"), levels, strict=False):
            ratio = level / points[-1].value
            judgement = "worse" if ratio > 1 else "better" if ratio < 1 else "same"
            told = {"stands": stands, "alone": Ratio(**results.about(0.7))} if ratio > 1 else {}
            step = Move(before=points[-1].stop, judgement=judgement, **results.about(ratio), **told)
            points.append(
                Point(stop=stop, value=level, against_first=results.about(level), step=step)
            )
        names = {"metric": f"ets/{name}.time", "benchmark": f"survey/ets/{name}"}
        return Curve(row=0, better="lower", threshold=0.1, points=points, **names)

    curves = [curve("a", [3, 3], True), curve("b", [2, 1], False), curve("c", [1], None)]
    suite = {"stops": ["21.0", "22.0", "23.0"], "workloads": [CheckedWorkload(name="survey")]}
    save(results.bare(kind="sweep", curves=curves, **suite), "all/sweep")
    assert on_the_site() == [("stands", []), ("gone", [])]
    assert "1 regression lasts to 23.0." in otp_bisect("report", "all", "--out", "site").out
    text = Path("site/benchmarks/survey-ets-a.html").read_text("utf-8")
    assert "In a sweep, from 21.0 to 22.0. It is still there in 23.0." in text
    assert "<title>survey/ets/a in 22.0: time rose" in Path("site/feed.xml").read_text("utf-8")
    assert "In a VM of its own, it fell by 30%" in text
    assert "a hunt may not find it" in text


def test_a_loss_after_a_larger_gain_is_marked_and_told_against_the_benchmarks_own_first_stop(
    otp_bisect,
):
    stops = ["21.0", "22.0", "23.0", "24.0"]
    gain = Move(before="22.0", judgement="better", **results.about(0.4))
    loss = Move(before="23.0", judgement="worse", stands=True, **results.about(1.5))
    points = [
        Point(stop=stop, value=level, against_first=results.about(level), step=step)
        for stop, level, step in zip(stops[1:], (1, 0.4, 0.6), (None, gain, loss), strict=True)
    ]
    names = {"metric": "json/new.time", "benchmark": "survey/json/new"}
    curves = [Curve(row=0, better="lower", threshold=0.1, points=points, **names)]
    suite = {"stops": stops, "workloads": [CheckedWorkload(name="survey")]}
    save(results.bare(kind="sweep", curves=curves, **suite), "all/sweep")
    otp_bisect("report", "all", "--out", "site")
    assert re.findall(r"▲</span> (\S+)", text_of("site/sweeps")) == ["-40%"]
    assert '<small><span class="worse">1 regression' in Path("site/index.html").read_text("utf-8")
    page = text_of("site/benchmarks")
    assert ("against 22.0" in page, "against 21.0" in page) == (True, False)


def test_the_feed_announces_a_regression_once(otp_bisect):
    def entries(*nights, first):
        keep(nights, first=first)
        otp_bisect("report", "state", "--out", "site")
        root = ElementTree.parse("site/feed.xml").getroot()
        for element in (root, *root.findall("entry", ATOM)):
            assert all(element.findtext(tag, "", ATOM) for tag in ("id", "title", "updated"))
            assert Path("site", element.find("link", ATOM).get("href")).is_file()
        found = root.findall("entry", ATOM)
        return {e.findtext("id", "", ATOM): e.findtext("summary", "", ATOM) for e in found}

    ((first, summary),) = entries(night(worse()), first=0).items()
    assert "No hunt has confirmed" in summary
    assert A[:10] in entries(night(worse(A)), first=1)[first]
    later = entries(night(PASSES), night(worse(B)), first=2)
    assert [summary.split(".")[0] for summary in later.values()] == ["Stands", "Gone"]
    assert list(later)[1] == first


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It reads /home/Jo Doe/data", "It reads …"),
        ("cc -I/opt/x", "cc …"),
        ("at DIR='/srv/x' or", "at …"),
        ("~jo/bench", "…"),
        ("on http://db.internal/", "on …"),
        ("in /2024/jo", "in …"),
        ("lists:sort/1 and '++'/2 in ./bench, 5 calls/s", None),
    ],
)
def test_text_is_cut_where_a_path_begins(text, shown):
    assert public(text) == (shown or text)


def test_no_two_names_share_a_page():
    names = ["a/b", "a-b", "a b", "A/b", "../a/b", "/x/a", "/y/a", "é", ""]
    assert len({slug(name) for name in names}) == len(names)
    assert all(re.fullmatch(r"\w[\w-]*", slug(name), re.ASCII) for name in names)


def spoiled_results(monkeypatch, text):
    monkeypatch.setattr(results, "HOSTILE", text)
    nights = results.nightly().nights[:4]
    check = results.check()
    suite = {"kind": "nightly", "targets": check.targets[:1], "bad": check.good}
    later = [n.model_copy(update={"date": n.date + timedelta(hours=1)}) for n in nights]
    single = results.hunt(each=0, kind="nightly", nights=nights)
    sweep = swept(v21=1.0, v22=0.5)
    for name, one in {
        "single": single,
        "suite": check.model_copy(update=suite | {"nights": later}),
        "sweep": sweep,
    }.items():
        save(results.hostile(one), f"all/{name}")


@pytest.mark.parametrize("private", ["x /home/zebra/", "x --password=zebra123 "])
def test_no_path_or_password_in_any_field_is_published(otp_bisect, monkeypatch, private):
    spoiled_results(monkeypatch, private)
    assert otp_bisect("report", "all", "--out", "site").status == 0
    # OTP's own text, a commit's subject or a revision's name, is not searched for passwords.
    of_otp = "erts: Rework" + "|OTP-|[0-9a-f]{2}" * ("password" in private)
    assert re.findall(".{20}zebra.{40}", re.sub(f"{private}({of_otp})", "", text_of()), re.S) == []


def test_a_test_is_not_published_under_its_command(otp_bisect):
    command = "psql -h db.internal"
    result = results.upgrade(kind="nightly", nights=results.nightly().nights[3:4])
    test = result.workloads[0].model_copy(
        update={"name": command, "workload": {"command": command}}
    )
    save(result.model_copy(update={"workloads": [test]}), "all/night")
    otp_bisect("report", "all", "--out", "site")
    text = text_of()
    assert ("psql" in text, "internal" in text, "missing-call" in text) == (True, False, True)


def test_a_site_replaces_its_own_pages_and_nothing_else(otp_bisect):
    keep([night(PASSES)])
    keep([night(PASSES, benchmarks={"old": {"time": PASSES}})], "old")
    otp_bisect("report", "old", "--out", "site")
    Path("site/benchmarks/mine.html").write_text("mine")
    otp_bisect("report", "state", "--out", "site")
    pages = sorted(path.name for path in Path("site/benchmarks").iterdir())
    assert pages == ["mine.html", "survey-ets-insert.html"]
    Path("site/index.html").write_text("mine")
    assert "would overwrite" in otp_bisect("report", "state", "--out", "site").err
    assert Path("site/index.html").read_text() == "mine"
    assert "would be published" in otp_bisect("report", "state", "--out", ".").err


@pytest.mark.parametrize(
    ("line", "words"),
    [('{"format": 1, "da', "truncated"), ('{"format": 2}', "newer"), ("[]", "damaged")],
)
def test_a_night_that_cannot_be_read_is_named_and_not_skipped(otp_bisect, line, words):
    keep([night(PASSES)])
    with Path("state/nights/2026-03.jsonl").open("a") as month:
        month.write(line)
    ran = otp_bisect("report", "state")
    assert (ran.status, words in ran.err, "2026-03.jsonl:2" in ran.err) == (2, True, True)


@pytest.fixture
def tab(browser):
    """Offline, on a phone, with scripts off. Nothing but pages may be asked for."""
    size = {"width": 340, "height": 700}
    context = browser.new_context(java_script_enabled=False, offline=True, viewport=size)
    page, complaints = context.new_page(), []
    page.on("request", lambda sent: sent.is_navigation_request() or complaints.append(sent.url))
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    context.close()
    assert complaints == []


def crawl(tab, folder):
    """Follows every link, and gives the text of each page."""
    texts, links = {}, [(folder / "index.html").as_uri()]
    for link in links:
        address, anchor = urldefrag(link)
        if address.endswith(".html") and address not in texts:
            tab.goto(address)
            tab.evaluate("document.querySelectorAll('details').forEach(item => item.open = true)")
            assert tab.evaluate(OVERFLOW) == 0, address
            assert tab.locator("script, img").count() == 0
            texts[address] = tab.inner_text("body"), tab.content()
            found = tab.evaluate("[...document.links].map(link => link.href)")
            links += [one for one in found if not one.startswith(results.WEB)]
        assert address.startswith(folder.as_uri())
        assert not anchor or f'id="{anchor}"' in texts[address][1]
    assert set(texts) == {path.as_uri() for path in folder.rglob("*.html")}
    return [text for text, _ in texts.values()]


@pytest.mark.real
def test_a_long_history_reads_on_a_phone_and_with_the_keyboard(tab, tmp_path):
    state, site = tmp_path / "state", tmp_path / "site"
    save(results.sweep(), state / "sweep")
    for record in made_up_nights(130, benchmarks=3):
        append_night(record, state)
    keep([night(worse(A))], state)
    assert execute(["report", str(state), "--out", str(site)]) == 0
    assert not re.search(r"\b(None|nan|inf)\b", " ".join(crawl(tab, site)))

    tab.goto((site / "index.html").as_uri())
    for key in ("Tab", "Enter", "Tab"):  # Past the menu, to the first regression.
        tab.keyboard.press(key)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    assert tab.inner_text("h1") == "survey/ets/insert"
    assert f"{A[:10]} Slow down" in tab.inner_text(".regression")
    assert tab.get_by_text("time, lower is better").first.bounding_box()["height"] >= 11
    tab.focus("summary")
    tab.keyboard.press("Enter")
    assert "+50% worse" in tab.inner_text(".listing tbody tr")


@pytest.mark.real
def test_markup_in_names_stays_text(tab, otp_bisect, monkeypatch):
    spoiled_results(monkeypatch, "<script>a<img src=x> ]]> &amp; \x00\u202e" + "w" * 40)
    otp_bisect("report", "all", "--out", "site")
    assert all("<script>a" in text for text in crawl(tab, Path("site").absolute()))
    assert "<script>a" in ElementTree.parse("site/feed.xml").findtext("entry/title", "", ATOM)
