"""What the pages show, in a browser."""

import json
import re
import shlex
import tomllib
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from hames.bench.analysis.analyse import analyse
from hames.bench.report import write_report
from hames.console.prose import question
from hames.console.trajectory.reading import ROWS_A_BLOCK
from hames.upkeep.tuner.audit import Audit, Entry
from tests.bench.simulated import World, simulate, write
from tests.ledger.synthetic_logs import generate
from tests.plugins.signal_lab_example.test_session import ENGINEER, EXAMPLE, NAME, RESULTS, RUN, VALIDATE
from tests.scripted import Call, Turn, Usage, call, say
from tests.support import CHECK, DONE, FIX, bash, toml_value, use

pytestmark = pytest.mark.xdist_group("console")

PLANT = "\"'><img src=x onerror=alert(1) class=planted>{{7*7}}"
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>alert(1)</script></svg>'
PARTS = ("", "spend", "sessions", "projects", "bench")
# In one call, since a call for each click would take most of the test's time.
AS_LOADED_AND_WITH_EACH_RECORD = """async () => {
  const state = () => [document.querySelectorAll(".planted, [onerror]").length, document.body.textContent];
  const states = [state()];
  for (const link of document.querySelectorAll("#rows li:not(.minor) > a")) {
    await new Promise((shown, fail) => {
      new MutationObserver(shown).observe(document.getElementById("inspector"), { childList: true });
      setTimeout(() => fail(new Error(`record ${link.dataset.record} was never shown`)), 60_000);
      link.click();
    });
    if (!document.querySelector(`#inspector > [data-record="${link.dataset.record}"]`)) throw new Error(link.href);
    states.push(state());
  }
  return states;
}"""
BROKEN_FLAGS = """() => {
  const main = document.querySelector("main"), range = new Range(), broken = [];
  for (let width = 300; width <= 390; width += 5) {
    main.style.width = `${width}px`;
    for (const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT); texts.nextNode(); ) {
      if (texts.currentNode.parentElement.closest("pre")) continue; // a record as it was logged
      for (const flag of texts.currentNode.data.matchAll(/--\\w+/g)) {
        range.setStart(texts.currentNode, flag.index);
        range.setEnd(texts.currentNode, flag.index + flag[0].length);
        if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(flag[0]);
      }
    }
  }
  return broken;
}"""


def row(page, label, text=""):
    return page.locator("#rows a", has=page.locator("b", has_text=re.compile(f"^{label}$")), has_text=text).first


def test_an_empty_console_says_what_to_run_and_fits_a_narrow_window(open_console):
    visit = open_console(viewport={"width": 360, "height": 700})
    for path in ("", "spend", "sessions", "bench", "spend/sessions"):
        assert visit.go(path).inner_text(".empty code").startswith("hames ")
        assert visit.page.evaluate("document.documentElement.scrollWidth") <= 360
    visit.go("projects")
    visit.follow("project")
    visit.see("hames task new")
    visit.follow("Memory")
    visit.see("hames memory add")
    assert visit.page.goto(visit.url + "nowhere").status == 404
    visit.see("There is no page at this address.")
    visit.follow("Overview")
    visit.see("Waits for you")
    visit.troubles[:] = [trouble for trouble in visit.troubles if "404" not in trouble]


def test_a_trajectory_shows_every_record_and_inspects_each(pit, open_console):
    edit = Turn("A sign is wrong.", [Call("edit", {"path": "calc.py", "old": "a - b", "new": "a + b"})], delay=0.3)
    child = use("delegate", tasks=[{"task": "Find the bug.", "scope": ["."], "role": "explore"}])
    outcome = pit.work(child, call("read", path="calc.py"), say("It subtracts."), edit, DONE, checks=[CHECK])
    visit = open_console()
    page = visit.go(f"sessions/{outcome.session}")

    assert page.locator("#rows > ol > li").count() == len(pit.events())
    visit.see("success (verified)", "#standing")
    visit.see("$0.000700; 5 requests", "#standing")
    assert page.inner_text("#inspector .added") == "+    return a + b"
    seconds = dict(zip(*(page.locator(f".time {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert seconds["input"] == "0 ms" != seconds["model"]

    row(page, "edit").click()
    visit.see("The tool's schema", "#inspector")
    shown = page.text_content("#inspector")
    assert all(text in shown for text in ("Took", "$0.000140", "-a - b", pit.results()[-1], '"required"'))
    page.keyboard.press("ArrowUp")
    visit.see("A sign is wrong.", "#inspector")
    page.keyboard.press("Home")
    page.keyboard.press("j")
    visit.see(pit.events("prefix")[0]["system"][:40], "#inspector")

    page.get_by_text("Its trajectory").click()
    page.locator("#rows details a", has_text="calc.py").first.click()
    visit.see("return a - b", "#inspector")


def test_a_long_trajectory_opens_at_its_end_or_at_a_record_and_grows_in_order(pit, open_console):
    reads = [call("read", path="calc.py", limit=number) for number in range(1, 96)]
    session = pit.work(*reads[:70], DONE, max_turns=99).session
    visit = open_console()
    expect(visit.go(f"sessions/{session}").locator("#rows .verdict")).to_be_in_viewport()
    visit.page.clock.install()
    page = visit.go(f"sessions/{session}?record=101")
    expect(page.locator("#rows [data-record='101']")).to_be_in_viewport()

    pit.resume(*reads[70:], DONE, task="Once more.", max_turns=99)
    page.clock.run_for(5000)  # a session that has ended is looked at every few seconds
    page.locator("#rows .verdict").nth(1).wait_for(state="attached")
    numbers = page.eval_on_selector_all("#rows a", "links => links.map(one => Number(one.dataset.record))")
    assert numbers == list(range(len(pit.events())))
    assert page.locator("#rows > ol").count() == len(numbers[::ROWS_A_BLOCK])


def test_an_undone_run_is_marked_wherever_its_state_shows(pit, open_console):
    task = json.loads(pit.hames("task", "new", "Fix the sum", "--check", CHECK, "--json").stdout)["id"]
    session = pit.work(FIX, DONE, task="", task_id=task).session
    pit.resume(bash("touch more"), DONE, task="One more.")
    pit.hames("undo")
    pit.resume(FIX, DONE, task="Again.")
    visit = open_console()
    marks = visit.page.get_by_title("By hames undo")
    for path in ("", "sessions", f"sessions/{session}"):
        visit.go(path)
        assert marks.all_inner_texts() == ["partly undone"]
    visit.follow(f"task {task}")
    visit.see("History")
    assert visit.page.locator("td:has(.badge)").all_inner_texts() == ["success", "success undone", "success undone"]
    pit.hames("undo")
    next(pit.home.glob("undo/*")).joinpath(f"0-{session}.json").write_text("damaged")
    visit.go("sessions")
    assert marks.all_inner_texts() == ["undone"]


def test_advice_names_its_own_session_and_no_flag_is_broken_at_any_width(pit, open_console):
    pit.configure("permissions.ask = ['touch']")
    session = pit.work(bash("touch x"), DONE).session
    visit = open_console(viewport={"width": 390, "height": 700})
    for path in ("", f"sessions/{session}"):
        text = (page := visit.go(path)).inner_text("main")
        assert (f"hames run --resume {session} --allow touch" in text, "--continue" in text) == (True, False)
        assert page.evaluate(BROKEN_FLAGS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_commands_own_backticks_are_never_hidden():
    for text in ("Run `echo `id``", "Run `echo a`; id; `b`", "Run `a` `b`", "Run echo a`id`"):
        assert question(text) == text
    assert question("Run `a <b>`, now") == "Run <code>a &lt;b&gt;</code>, now"


def test_a_guests_trajectory_has_its_prompt_calls_and_schema(pit, install_guest, open_console):
    install_guest()
    pit.server.script(bash("echo mended > out"), DONE)
    outcome = pit.run("Mend it.", "--agent", "mender", "--seat", "test")
    visit = open_console()
    page = visit.go(f"sessions/{outcome['session']}")
    assert page.inner_text("#inspector .added") == "+mended"
    row(page, "system").click()
    visit.see("You mend.", "#inspector")
    row(page, "bash").click()
    visit.see("echo mended > out", "#inspector")
    assert "Runs it." in page.text_content("#inspector")


def test_spend_agrees_with_the_command_and_each_figure_leads_to_its_sessions(pit, scratch_home, open_console):
    first = pit.work(FIX, say("Done.", usage=Usage(100, 900, 0, 20)), checks=[CHECK], task="The first.")
    pit.configure("budget.day_usd = 1", model="other*")
    pit.work(DONE, task="The second.")
    change = {"key": "seats.test.effort", "old": "high", "new": "low", "reason": "it thinks too long"}
    Audit(pit.home).append(Entry(time=datetime.now(UTC), action="tune", **change))
    total = json.loads(pit.hames("cost", "--json").stdout)["total"]
    visit = open_console()

    assert "left of $1.00" in visit.go().inner_text(".tiles")
    tiles = visit.go("spend").locator(".tile b").all_inner_texts()
    assert tiles[:3] == [f"${total['cost_usd']:.4f}", "75%", f"${total['usd_per_verified_success']:.4f}"]
    assert "it thinks too long" in visit.page.get_attribute(".chart .tuned", "title")
    visit.page.locator(".chart rect.s0").click()
    assert visit.page.locator("tbody a").all_inner_texts() == ["The first."]
    visit.follow("The first.")
    visit.see(first.session)

    visit.go("spend")
    visit.follow("other*")
    visit.see("The second.")
    assert visit.page.locator("tbody tr").count() == 1
    visit.go("spend?by=task&days=all&show=tokens")
    visit.follow("no task")
    visit.see("in 3 requests")
    visit.go("spend?by=agent")
    visit.press("Import")
    visit.see("The import found no new requests")
    generate(scratch_home, megabytes=0.001)
    visit.press("Import")
    visit.see(re.compile(r"The import found \d+ new request"))
    assert "by=agent" in visit.page.url
    visit.follow("Prefix audit")
    tokens = json.loads(pit.hames("prefix", "--json", "--role", "implement").stdout)["roles"][0]["tokens"]
    visit.see(f"{tokens:,} tokens")


def test_the_example_plugin_shows_its_document_results_and_plots(pit, register, monkeypatch, open_console):
    [entry] = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["hames"].items()
    monkeypatch.setenv("PYTHONPATH", f"{register(*entry)}:{EXAMPLE / 'src'}")
    pit.write(NAME, (EXAMPLE / NAME).read_text())
    task = json.loads(pit.hames("task", "new", "Filter it", "--json").stdout)["id"]
    pit.server.script(VALIDATE, RUN, RESULTS, DONE)
    pit.run("--task", task, *ENGINEER)
    visit = open_console()
    visit.go("projects")
    visit.follow("project")
    for text in ("Every limit is met.", "fir_lowpass", "pass (min 38)"):
        visit.see(text, ".panel")
    assert_pictures_load(visit.page, 2)

    (pit.root / "results/lowpass/waveform.svg").unlink()  # the task has what its run wrote
    visit.follow("Filter it")
    visit.see("Artifacts")
    assert_pictures_load(visit.page, 2)


def assert_pictures_load(page, number):
    pictures = page.locator(".files img").all()
    assert len(pictures) == number
    for picture in pictures:
        picture.scroll_into_view_if_needed()
        assert picture.evaluate("async (image) => (await image.decode(), image.naturalWidth)") > 0


def test_markup_stays_text_in_every_field_of_every_page(pit, install, open_console):
    pit.root = pit.root.rename(pit.root.with_name(PLANT))
    quoted, name = shlex.quote(PLANT), f"{PLANT}.svg"
    install(panels=f"[Panel(title={PLANT!r}, text={PLANT!r}, table=[[{PLANT!r}]] * 2, files=[{name!r}, 'AGENTS.md'])]")
    seat = {"model": PLANT, "base_url": pit.server.url, "price": {"input": 1, "output": 2}}
    pit.configure(f"permissions.ask = ['touch']\nseats.{toml_value(PLANT)} = {toml_value(seat)}")
    pit.write("AGENTS.md", PLANT)
    pit.write(f".agents/memory/{PLANT}.md", f"Always {PLANT} [[{PLANT}]]")
    made = pit.hames("task", "new", PLANT, "--goal", PLANT, "--check", f"echo {quoted}", "--json")
    task = json.loads(made.stdout)["id"]
    child = use("delegate", tasks=[{"task": PLANT, "scope": ["."], "role": "explore"}])
    calls = [Call("write", {"path": name, "content": PICTURE}), Call("bash", {"command": f"touch {quoted}"})]
    calls += [Call("read", {PLANT: PLANT}), Call("write", {"path": PLANT, "content": f"{PLANT}\u202e"})]
    pit.work(child, say(PLANT), Turn(PLANT, calls), say(PLANT), task=PLANT, task_id=task, seat=PLANT)
    pit.hames("task", "reject", task, "--agent", "human", "--finding", PLANT)
    revision = json.loads(pit.hames("task", "show", task, "--json").stdout)["revision"]
    said = [word for flag in ("--summary", "--next", "--decision", "--blocker") for word in (flag, PLANT)]
    assert pit.hames("task", "handoff", task, "--expect", str(revision), "--agent", "codex", *said).returncode == 0
    draw = f'd=.agents/lanes/design/1/$n{quoted}; mkdir -p "$d"; echo {quoted} | tee "$d/direction.md" "$d/preview.txt"'
    pit.work(bash(f"for n in a b; do {draw}; done"), DONE, task=PLANT, lane="design")
    pit.work(call("blocked", reason=PLANT), task=PLANT)
    change = {"key": f"seats.{PLANT}.effort", "old": PLANT, "new": PLANT, "reason": PLANT}
    Audit(pit.home).append(Entry(time=datetime.now(UTC), action="tune", **change))
    results = simulate(World(harnesses={PLANT: 0, "pi": 1}, tiers={f"{PLANT}1": 0, "large": 1}, scenarios=3))
    write(replace(results, cells={}), folder := pit.home / "bench" / PLANT)
    write_report(analyse(results), folder)
    visit = open_console()

    waiting, seen, with_text = [visit.url + path for path in PARTS], set(), set()
    waiting += [f"{visit.url}spend?by={key}" for key in ("agent", "project", "task")]
    while waiting:
        kind = kind_of(address := waiting.pop())
        is_session = kind == "sessions/*"  # each has other records, so one can't stand for the rest
        if (key := urlsplit(address).path if is_session else kind) in seen:
            continue
        seen.add(key)
        page = visit.go(address.removeprefix(visit.url))
        for summary in page.locator("[data-child] summary").all():
            summary.click()
            page.locator("[data-child] li a").last.wait_for()
        states = page.evaluate(AS_LOADED_AND_WITH_EACH_RECORD)
        assert (len(states) > 1) == is_session
        for planted, text in states:
            assert (address, planted, "\u202e" in text, "planted>49" in text) == (address, 0, False, False)
            if PLANT in text:
                with_text.add(kind)
        found = page.eval_on_selector_all("a[href]:not([target])", "links => links.map(one => one.href)")
        waiting += [one for one in found if isinstance(one, str)]

    everywhere = {"", "spend", "spend/sessions", "spend/prefix", "sessions", "sessions/*", "projects", "projects/*"}
    assert with_text >= everywhere | {
        "projects/*/memory",
        "projects/*/tasks/*",
        "projects/*/lanes/*",
        "bench",
        "bench/*",
    }


def kind_of(address):
    parts = urlsplit(address)
    words = parts.path.split("/")[2:]
    path = "/".join("*" if place % 2 and words[0] != "spend" else word for place, word in enumerate(words))
    return f"{path}?{parts.query}" if path == "spend" and re.fullmatch(r"by=\w+", parts.query) else path
