import functools
import re

import matplotlib
import msgspec
import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from hames.bench.analysis.analyse import analyse
from hames.bench.analysis.report import Report
from hames.bench.report import views, wording, write_report
from hames.bench.report.page import render
from tests.bench.simulated import World, simulate
from tests.bench.studies import WORLDS

pytestmark = pytest.mark.filterwarnings("error")
FLOOR = "Floor: null 0.0, prose 2.0, oracle 100.0"


@functools.cache
def report_of(name):
    return analyse(simulate(WORLDS[name]))


@functools.cache
def page_of(name):
    return parsed(report_of(name))


def parsed(report):
    return BeautifulSoup(render(report), "lxml")


def words(element):
    return " ".join(element.get_text(" ").split())


def table(page, heading):
    rows = page.find("h3", string=heading).parent.select("tr")
    heads, *rest = [[words(cell) for cell in row.find_all(["th", "td"])] for row in rows]
    return [dict(zip(heads, row, strict=True)) for row in rest]


def test_the_page_holds_every_part_and_ends_with_the_routing_block():
    report, page = report_of("usual"), page_of("usual")
    parts = "scores effects shares exchange-rate sides costs policies claims conditions caveats ledger recommendation"
    assert [section["id"] for section in page.select("section")] == parts.split()
    assert page.main.find_all()[-1].text == report.recommendation.routing_toml.strip()
    assert wording.answer(report) in words(page.header)
    assert f"{report.overall.exchange_rate.tiers.value:.2f} tiers" in words(page.select_one("#exchange-rate"))
    assert [tag.text for tag in page.select(".claim .tag")] == [claim.verdict for claim in report.claims]
    assert len(page.select("#ledger tbody tr")) == len(report.ledger)
    assert len(page.select(".grid i")) == report.sessions


def test_each_cell_shows_its_own_figures():
    for cell, row in zip(report_of("usual").overall.cells, table(page_of("usual"), "Each cell"), strict=True):
        assert row["Harness"].endswith(cell.harness)
        assert row["Tier"].split() == [cell.tier, *filter(None, [cell.arm])]
        assert row["Score"] == f"{100 * cell.score.value:.1f} {100 * cell.score.low:.1f} to {100 * cell.score.high:.1f}"
        assert row["By repetition"] == ", ".join(f"{100 * one:.1f}" for one in cell.repetition_scores)
        assert row["Damage"].startswith(f"{cell.damage.value:.0%} ")
        assert row["Restraint"].startswith(f"{100 * cell.restraint.value:.1f} ")
        assert float(row["Cost"].removeprefix("$")) == pytest.approx(cell.cost.usd, rel=0.005)


@pytest.mark.parametrize("name", WORLDS)
def test_any_study_gives_a_page_that_stands_alone_and_shows_the_floor(name):
    page = page_of(name)
    assert not re.search(r"\b(None|nan|inf)\b", words(page.body))
    assert "default-src 'none'" in page.select_one("meta[http-equiv=Content-Security-Policy]")["content"]
    assert not page.select("script, link, img, image, iframe, [src]")
    assert not re.search(r"https?:|@import|url\((?!#)", str(page))
    ids = [element["id"] for element in page.select("[id]")]
    assert len(ids) == len(set(ids))
    assert {element["href"] for element in page.select("[href]")} <= {f"#{one}" for one in ids}
    scored = [one for one in page.select(".table") if one.find("th", string="Score")]
    scored += page.select("#scores figure + .table, .grid")
    plotted = page.select("svg[aria-label^=Score]")
    assert bool(scored) == bool(plotted) == (name != "no cell")
    assert all(FLOOR in words(one) for one in scored)
    assert all("floor 2.0" in words(one) for one in plotted)


def test_the_floor_counts_each_scenario_once_and_is_never_made_up():
    report = replace(report_of("usual"), floor={"null": {"V": 0.24, "W": 0, "F": 0}, "prose": {"V": 0}})
    assert views.floor_of(report, report.overall) == {"null": pytest.approx(0.24 * 5 / 24)}
    page = parsed(replace(report_of("one session"), floor={}))
    assert "floor not measured" in words(page.svg)
    assert {words(one) for one in page.select(".floor")} == {"Floor: not measured"}


@pytest.mark.parametrize("name", ["free", "unpriced"])
def test_tokens_stand_in_where_there_are_no_dollars(name):
    costs = page_of(name).select_one("#costs")
    assert words(costs.figcaption) == "Tokens per completed task"
    assert "$" not in words(costs.table) + words(costs.svg)


def test_an_unknown_cost_is_not_shown_as_free():
    costs = {row["Tier"]: row["Cost"] for row in table(page_of("free and paid"), "Each cell")}
    assert (costs["small"], costs["medium"]) == ("$0", "unknown")


def test_missing_cells_are_named():
    page = page_of("dropped cell")
    assert "pi@medium : the guest would not start" in words(page.select_one("#missing"))
    assert words(page.select("#scores tbody tr")[1].select("td")[1]) == "missing"
    assert "9 missing cells" in words(page_of("no cell"))
    assert "undetermined" in words(page_of("one tier").select_one("#exchange-rate b"))


def test_conditions_are_flagged():
    report = report_of("one session")
    odd = replace(report.conditions[0], home_model=True, preloads_map=True, temperature="uncontrolled")
    row = words(parsed(replace(report, conditions=[odd])).select_one("#conditions tbody"))
    assert all(flag in row for flag in ("on its home model", "preloads a repository map", "uncontrolled"))


def test_names_stay_text():
    markup = "\"'><x-evil>&amp;{{ 7 }}"
    tiers = {"$\\frac{$": 0, "_<b>#000001": 1, "日本\x1b\u202e\uffff" + "W" * 500: 2}
    report = analyse(simulate(World(harnesses={"_under": 0, markup: 1}, tiers=tiers, scenarios=2)))
    encoded = msgspec.json.encode(report)
    for plain in ("V", "V1", "simulated", "small-1", "the plan"):
        encoded = encoded.replace(msgspec.json.encode(plain), msgspec.json.encode(plain + markup))
    html = render(msgspec.json.decode(encoded, type=Report))
    page = BeautifulSoup(html, "lxml")
    assert not re.search("<x-evil|[\x1b\u202e]", html)
    assert [words(one)[2:] for one in page.select_one(".legend").find_all(recursive=False)] == ["_under", markup]
    assert page.select_one(".grid tbody th").text == "V1" + markup
    ticks = [text.text for text in page.svg.select("text")][:3]
    assert ticks == ["$\\frac{$", "_<b>#000001", "日本\ufffd\ufffd\ufffdW…WWWWWWW"]


def test_the_same_report_gives_the_same_bytes_whatever_matplotlib_is_set_to(tmp_path):
    report, folder = report_of("one tier"), tmp_path / "results"
    folder.mkdir()
    (tmp_path / "link").symlink_to(folder)
    first = write_report(report, folder).read_bytes()
    again = msgspec.json.decode((folder / "report.json").read_bytes(), type=Report)
    with matplotlib.rc_context({"text.usetex": True, "lines.markeredgewidth": 9}):
        assert write_report(again, tmp_path / "link").read_bytes() == first
    assert again == report
    assert sorted(path.name for path in folder.iterdir()) == ["report.html", "report.json"]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (wording.dollars, 0.0000123456, "$0.0000123"),
        (wording.dollars, 1234.5, "$1,234.50"),
        (wording.percent, 0.004, "<1%"),
        (wording.percent, 0.996, ">99%"),
        (wording.points, -1e-17, "0.0"),
        (wording.p_value, 0.0004, "<0.001"),
    ],
)
def test_rounding_misleads_nobody(show, value, text):
    assert show(value) == text
