"""The pages, in Chromium."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from otp_bisect.bisect.store.curves import Curve, Move, Point
from otp_bisect.bisect.store.result import CheckedWorkload, Ratio, load_result, save_result
from otp_bisect.reports.text.answers.curves import curves_statement
from otp_bisect.reports.text.headlines import headline
from otp_bisect.reports.text.labels import ends
from otp_bisect.reports.write import write_reports
from support import results

pytestmark = pytest.mark.real

PHONE, DESK = {"width": 340, "height": 700}, {"width": 1100, "height": 800}
UNFOLD = "document.querySelectorAll('details').forEach(item => item.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture
def visit(browser):
    """Opens a file with scripts off. It must ask for nothing else, and draw with no complaint."""
    context = browser.new_context(java_script_enabled=False, offline=True, viewport=DESK)
    complaints = []

    def open_page(path):
        page = context.new_page()
        page.on("request", lambda sent: sent.url == path.as_uri() or complaints.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert complaints == []


def drawn(result, folder):
    write_reports(result, folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def hunt(tmp_path_factory):
    return drawn(results.hunt(), tmp_path_factory.mktemp("hunt"))


def swept_suite():
    stops = [f"{major}.3.4" for major in range(21, 30)]
    curves = []
    for name in ("level", "<b>slower"):
        points = [Point(stop=stops[0], value=1e-3, against_first=Ratio(ratio=1))]
        for before, stop in pairwise(stops):
            step = Move(before=before, judgement="same", ratio=1.01, interval=(0.98, 1.04))
            if (name, stop) == ("<b>slower", "27.3.4"):
                loss = {"judgement": "worse", "ratio": 2, "interval": (1.9, 2.1), "stands": True}
                loss |= {"command": "otp-bisect run 26.3.4 27.3.4"}
                step = step.model_copy(update=loss | {"findings": results.hunt().findings})
            value = points[-1].value * step.ratio
            points.append(Point(stop=stop, value=value, against_first=Ratio(), step=step))
        own = {"metric": f"ets/{name}.time", "benchmark": f"survey/ets/{name}", "points": points}
        curves.append(Curve(row=0, unit="s", better="lower", threshold=0.1, **own))
    fields = {"kind": "sweep", "stops": stops, "curves": curves, "culprits": []}
    return results.hunt().model_copy(
        update=fields | {"workloads": [CheckedWorkload(name="survey")]}
    )


def test_a_step_of_the_heat_map_opens_by_keyboard_and_fits_a_phone(visit, tmp_path):
    page = visit(drawn(swept_suite(), tmp_path))
    page.set_viewport_size(PHONE)
    opened = page.locator(".opened:visible")
    assert opened.count() == 0
    page.locator(".map td.worse a").focus()
    page.keyboard.press("Enter")
    shown = opened.inner_text()
    assert "ets/<b>slower.time" in shown and "otp-bisect run 26.3.4 27.3.4" in shown
    assert results.hunt().findings[0].id in shown and opened.locator("circle").count() == 9
    assert page.locator("th.has-loss").all_inner_texts() == ["ets/<b>slower"]
    assert opened.locator("text").first.bounding_box()["height"] >= 10
    chart = opened.locator("svg").bounding_box()
    assert 0 <= chart["x"] < chart["x"] + chart["width"] <= PHONE["width"]
    assert page.evaluate(OVERFLOW) == 0
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert opened.count() == 0


def test_the_heat_map_explains_its_marks_on_a_wide_screen_too(visit, tmp_path):
    page = visit(drawn(swept_suite(), tmp_path))
    assert "An orange bar marks a row with a loss." in page.locator(".legend").inner_text()


@pytest.mark.parametrize(
    ("stands", "words"),
    [
        ([True], "still has that loss."),
        ([False], "no longer has that loss."),
        ([True, True], "still has all of those losses."),
        ([True, False], "still has 1 of those losses."),
        ([False, False], "has none of those losses."),
    ],
)
def test_a_sweep_says_how_many_losses_its_last_release_has(stands, words):
    def curve(is_standing):
        step = Move(before="21", judgement="worse", ratio=2, interval=(2, 2), stands=is_standing)
        point = Point(stop="22", value=1, against_first=Ratio(), step=step)
        return Curve(row=0, metric="time", better="lower", threshold=0.1, points=[point])

    result = swept_suite().model_copy(update={"curves": list(map(curve, stands))})
    assert curves_statement(result).answer.endswith(f"{ends(result)[1]} {words}")


def assert_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    page.evaluate(UNFOLD)
    assert page.evaluate(OVERFLOW) == 0


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("culprit", ["OTP-15075", "Does not build", "apt install strace", "+discard();"]),
        ("range", ["One of 15 commits", "10 more in result.json", "These commits do not build."]),
        ("no-regression", ["Side by side", "is not ruled out"]),
        ("inconclusive", ["Runs vary by 14%.", "Raise --budget"]),
        ("compare", ["conda:22.3.4 +Muacul 0 against conda:21.3", "lower is better"]),
        ("sweep", ["21.3 → 22.3.4", "otp-bisect run OTP-21.3 OTP-22.3.4"]),
        ("nightly", ["Night by night", "Known regression"]),
        ("failure", ["sum_test...*failed*", "no such header", "OTP-15075", "+discard();"]),
        ("gain", ["First fixed commit", "Along the history"]),
        ("check", ["2 tests failed", "threshold -3%", "otp-bisect run 26.2.5 27.3 --prebuilt"]),
        ("upgrade", ["shop at commit", "zlib:adler32/2 is removed", "dns_tests:lookup_test"]),
        ("bare", ["2 runtimes and 96 runs in 14 min"]),
    ],
)
def test_every_kind_of_result_reads_offline_on_a_phone(visit, tmp_path, kind, words):
    result = results.EVERY_KIND[kind]()
    page = visit(drawn(result, tmp_path))
    assert page.inner_text("h1") == headline(result)
    assert_fits_a_phone(page)
    text = page.inner_text("body")
    assert [word for word in words if word not in text] == []
    assert not re.search(r"\b(None|nan|inf)\b", text)
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(item => item.id)")
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#(\w+)', page.content())) <= set(ids)
    if kind == "nightly":
        trend = visit(tmp_path / "trend.html")
        assert_fits_a_phone(trend)
        assert trend.locator("tbody tr").count() == len(result.nights)
        assert trend.locator(".trend title").count() == 4


def test_a_page_gives_one_figure_for_one_loss_and_says_a_finding_once(visit, tmp_path):
    again = results.STORM.model_copy(update={"numbers": ["madvise calls: 0 to 87,000"]})
    narrow = results.diagnosis("a", "b").model_copy(update={"findings": [again]})
    result = results.hunt(overall=Ratio(**results.about(0.54)), diagnoses=[narrow])
    shown = visit(drawn(result, tmp_path)).inner_text("body")
    for text in (shown, (tmp_path / "summary.md").read_text()):
        assert re.findall(r"\b4[678]%", text) == ["48%"]
        assert text.count("hands free memory back") == 1


def test_the_checklist_is_ticked_followed_and_copied_without_scripts(visit, tmp_path):
    page = visit(drawn(results.upgrade(), tmp_path))
    page.get_by_label("zlib:adler32/2 is removed").check()
    assert page.locator(".task a").evaluate("a => a.href") == (
        (tmp_path / "output/unit 1.txt").as_uri()
    )
    page.get_by_text("Copy as Markdown").click()
    page.click("#ticket pre")
    selected = page.evaluate("getSelection().toString()")
    assert selected.strip() == (tmp_path / "summary.md").read_text().strip()


def test_markup_in_a_checklist_stays_text(visit, tmp_path):
    page = visit(drawn(results.hostile(results.upgrade()), tmp_path))
    assert page.locator("script, img, a:not([href^='#'])").count() == 0
    assert page.locator("article.task").count() == len(results.items())
    assert_fits_a_phone(page)
    for path in tmp_path.iterdir():
        assert not re.search("hunter2|[\x00\x1b\u202e]", path.read_text(encoding="utf-8")), path


def test_table_tile_and_axis_share_a_unit(visit, tmp_path):
    result = results.no_regression().model_copy(update={"metric": "rss", "unit": "B"})
    page = visit(drawn(result, tmp_path))
    assert re.fullmatch(r"8\d\.\d MiB", level := page.inner_text(".tiles b"))
    assert "MiB" in page.inner_text(".subjects thead")
    assert level.split()[0] in page.inner_text(".subjects tbody")
    assert {"86", "rss (MiB), higher is better"} <= set(
        page.locator(".wide text").all_text_contents()
    )


@pytest.mark.parametrize("name", ["result-1.json", "result-1-diagnosis.json"])
def test_a_result_of_the_first_release_still_draws(visit, tmp_path, name):
    result = load_result(Path(__file__).parents[1] / "bisect/store/stored" / name)
    assert visit(drawn(result, tmp_path)).inner_text("h1") == headline(result)


def test_every_sample_is_drawn_and_each_chart_can_be_read_at_either_width(visit, hunt):
    page = visit(hunt)
    for size, shown, hidden in ((DESK, ".wide", ".narrow"), (PHONE, ".narrow", ".wide")):
        page.set_viewport_size(size)
        chart = page.locator(shown).first
        assert not page.locator(hidden).first.is_visible()
        assert chart.locator("[style*='fill-opacity: 0.45'] > use").count() == 11 * 10
        assert chart.get_by_text("higher is better").bounding_box()["height"] >= 11


CONTRAST = """selector => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
    .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const paper = light(getComputedStyle(document.body).backgroundColor);
  return [paper, Math.min(...[...document.querySelectorAll(selector)].map(item => {
    const style = getComputedStyle(item);
    const ink = light(item.ownerSVGElement ? style.fill : style.color);
    return Math.max(ink / paper, paper / ink);
  }))];
}"""


@pytest.mark.parametrize(
    ("scheme", "media", "dark"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
def test_text_and_charts_follow_the_theme(visit, hunt, scheme, media, dark):
    page = visit(hunt)
    page.emulate_media(color_scheme=scheme, media=media)
    paper, least = page.evaluate(CONTRAST, "h1, a, small, td, b, .badge, svg text")
    assert (paper < 0.1) == dark
    assert least >= 4.5


def test_flame_graphs_switch_without_scripts_and_all_print(visit, hunt):
    page = visit(hunt)
    graphs = page.locator(".flame").all()
    assert [graph.is_visible() for graph in graphs] == [True, False, False]
    assert "madvise: 0% → 34%" in graphs[0].locator("title").all_text_contents()
    page.locator(".tabs input").last.check()
    assert [graph.is_visible() for graph in graphs] == [False, False, True]

    order = page.locator("table.subjects")
    assert order.evaluate("table => table.checkVisibility()") is False
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert [graph.is_visible() for graph in graphs] == [True] * 3
    assert order.evaluate("table => table.checkVisibility()") is True
    assert page.evaluate(OVERFLOW) == 0
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 6


def test_what_moved_is_in_view_and_the_quiet_counters_are_folded(visit, hunt):
    page = visit(hunt)
    assert page.locator("section > table.counters tbody tr").all_inner_texts()[0].split()[:4] == [
        "bpftrace.madvise.calls", "0", "calls", "88,000"
    ]  # fmt: skip
    assert page.locator("details:not([open]) > table.counters tbody tr").count() == 5


@pytest.mark.parametrize("kind", ["culprit", "range", "compare", "sweep", "nightly", "check"])
def test_markup_in_names_stays_text(visit, tmp_path, kind):
    page = visit(drawn(results.hostile(results.EVERY_KIND[kind]()), tmp_path))
    assert page.locator("script, img, a:not([href^='#'])").count() == 0
    assert "<script>alert(1)</script>" in page.inner_text("h1")
    assert "</title></svg>" in "".join(page.locator("svg text").all_text_contents())
    assert page.locator("body > footer").count() == 1
    assert_fits_a_phone(page)
    for path in tmp_path.iterdir():
        assert not re.search("hunter2|[\x00\x1b\u202e]", path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize("value", [0.0, 7.0, 1e-12, 1e18])
def test_a_metric_with_no_noise_and_no_ratio(visit, tmp_path, value):
    subjects = results.hunt().subjects[:4]
    runs = [
        run.model_copy(update={"metrics": {"throughput": value}, "timed_out": run.block == 1})
        for run in results.runs(subjects, 2)
    ]
    subjects = [item.model_copy(update={"against_good": None}) for item in subjects]
    page = visit(drawn(results.bare(overall=Ratio(), subjects=subjects, runs=runs), tmp_path))
    assert "a triangle a run that timed out" in page.inner_text("figcaption")
    assert not re.search(r"\b(nan|inf)\b", page.content())


def test_a_very_large_hunt_stays_under_two_megabytes(visit, tmp_path):
    diagnosis = results.diagnosis("OTP-21.0", "OTP-23.0", quiet=3000)
    folded = {
        ";".join(f"erts_a_function_with_a_long_name_{n % (d + 2) ** 2}_{d}" for d in range(60)): 5
        for n in range(300)
    }
    cpu = diagnosis.bad.stacks["perf.cpu"].model_copy(update={"folded": folded})
    line = diagnosis.bad.timelines["sar.faults"].model_copy(
        update={"seconds": list(range(2000)), "values": [n % 97 for n in range(2000)]}
    )
    seen = diagnosis.bad.model_copy(
        update={
            "stacks": {"perf.cpu": cpu, "perf.syscall": cpu},
            "timelines": {f"sar.cpu{n}.user": line for n in range(128)},
        }
    )
    diagnosis = diagnosis.model_copy(update={"good": seen, "bad": seen})
    details = results.culprit().details.model_copy(update={"diff": "@@\n" + "+a < b;\n" * 500_000})
    culprits = [results.culprit(details=details)] * 3
    path = drawn(results.hunt(each=800, diagnoses=[diagnosis] * 2, culprits=culprits), tmp_path)
    assert path.stat().st_size < 2_000_000
    assert (tmp_path / "summary.md").stat().st_size < 65_000
    page = visit(path)
    assert_fits_a_phone(page)
    text = page.inner_text("body")
    assert [words in text for words in ("Cut short", "too many runs to draw")] == [True, True]


def test_result_json_alone_gives_the_same_files_whatever_the_users_settings(tmp_path, hunt):
    save_result(results.hunt(), tmp_path / "result.json")
    assert load_result(tmp_path / "result.json") == results.hunt()
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\naxes.facecolor: red\n")
    argv = [sys.executable, "-c", "from otp_bisect.cli.main import main; main()", "report", "."]
    subprocess.run(argv, cwd=tmp_path, check=True, capture_output=True)
    for name in ("report.html", "summary.md", "junit.xml", "samples.csv"):
        assert (tmp_path / name).read_bytes() == (hunt.parent / name).read_bytes()
