import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from site_gen.build import build_site
from site_gen.pages import PAGE_SIZE
from tests.site_gen.showcase import HOSTILE_ID, PURGED_ID
from tests.support import PROJECT
from tests.synthetic import START, run_id_of

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

IS_ON_TOP = """(link) => {
  const box = link.getBoundingClientRect();
  return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === link;
}"""
TINY_INDEX = {
    "config": {"lang": ["en"], "separator": " ", "pipeline": [], "fields": {"title": {"boost": 1}}},
    "docs": [{"location": "index.html", "title": "Home", "text": "Results"}],
}
PHONE = {"width": 360, "height": 640}
POSTMARK_ATTEMPTS = 8  # In the studies winter and drilled.
ATTEMPT = run_id_of("postmark", ("winter", 2), START.replace(day=START.day + 1))
FOLDERS = ["studies", "studies/trial", "providers", "providers/resend", "attempts", "controls", "data"]
FOLDERS += ["leaderboards/trio", "providers/postmark/findings", "protocols/gitea/triage/1.0.0"]
FOLDERS += ["run", "studies/guide", "studies/drilled", "categories/sms"]
FOLDERS += [
    "protocols",
    "protocols/2.0.0",
    *(f"attempts/{name}" for name in (ATTEMPT, HOSTILE_ID, PURGED_ID)),
]
PAGES = ["index.html", "models.html", "commands.html", *(f"{folder}/index.html" for folder in FOLDERS)]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class WithoutSearch(QuietHandler):
    """Each page that loads spends a second on indexing the manual, so here the index has one entry."""

    def do_GET(self):
        if not self.path.endswith("/search_index.json"):
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps(TINY_INDEX).encode())


def serving(site, handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def address(site):
    yield from serving(site, WithoutSearch)


@pytest.fixture(scope="module")
def searchable(site):
    yield from serving(site, QuietHandler)


@pytest.fixture(scope="module")
def browser():
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[loopback_only])


@pytest.fixture
def open_tab(browser):
    """A tab that fails the test on a console error, a dialog, or a request outside `base`."""
    faults, tabs = [], []

    def opened(base, **options):
        tab = browser.new_page(base_url=base, **options)
        tab.on("request", lambda request: request.url.startswith(base) or faults.append(request.url))
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tabs.append(tab)
        return tab

    yield opened
    for tab in tabs:
        tab.close()
    assert faults == []


@pytest.mark.parametrize(
    ("scheme", "width", "audited"), [("light", 1280, PAGES[::2]), ("dark", 360, [PAGES[0], *PAGES[1::2]])]
)
def test_each_kind_of_page_is_accessible_and_fits(open_tab, address, scheme, width, audited):
    """axe is slow, so the two settings share the pages between them."""
    tab = open_tab(address, color_scheme=scheme, viewport={"width": width, "height": 800})
    faults = []
    for page in PAGES:
        tab.goto(page)
        tab.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        if tab.evaluate("document.documentElement.scrollWidth") > width:
            faults.append((page, "scrolls sideways"))
        for found in Axe().run(tab).response["violations"] if page in audited else ():
            if found["impact"] in ("serious", "critical"):
                faults.append((page, found["id"], found["nodes"][0]["html"][:200]))
    assert faults == []


def test_without_scripts_a_figure_is_two_clicks_from_its_evidence(open_tab, address):
    tab = open_tab(address, java_script_enabled=False, color_scheme="dark")
    tab.goto("index.html")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(17, 19, 24)")
    tab.locator("#ranking").get_by_role("link", name="1 of 3").click()
    tab.get_by_role("row", name="Attempt 2").get_by_role("link", name="Not accepted").click()
    assert tab.url.endswith(f"{ATTEMPT}/index.html#check-accepted")
    expect(tab.locator(":target")).to_contain_text("Fail")


def test_from_disk_the_list_filters_and_sorts(open_tab, site):
    tab = open_tab(f"{site.as_uri()}/")
    tab.goto("method.html")
    tab.get_by_role("link", name="Attempts", exact=True).click()
    tab.get_by_label("Provider").select_option("loops")
    tab.locator("select[name=study]").select_option("winter")
    rows = tab.locator("#attempts tbody tr")
    expect(rows).to_have_count(4)
    for _ in ("ascending", "descending"):
        tab.get_by_role("button", name="Time").click()
        expect(rows.last).to_contain_text("Sandbox")
    expect(rows.first).to_contain_text("Timeout")


def test_a_link_unfolds_its_step(open_tab, address):
    tab = open_tab(address)
    tab.goto(f"attempts/{ATTEMPT}/index.html#trace")
    expect(tab.locator("#trace details[open]")).to_have_count(0)
    tab.goto(f"attempts/{ATTEMPT}/index.html#step-2")
    expect(tab.locator("#step-2 pre").first).to_be_visible()


def test_the_search_finds_the_manual_and_a_provider_from_the_home_page(open_tab, searchable):
    tab = open_tab(searchable)
    tab.goto("method.html")
    tab.get_by_role("textbox", name="Search").press_sequentially("newcombe")
    expect(tab.locator(".md-search-result__item").first).to_contain_text("Newcombe")
    tab.goto("index.html")
    tab.get_by_role("textbox", name="Search").press_sequentially("postmark")
    first = tab.locator(".md-search-result__link").first
    expect(first).to_have_attribute("href", f"{searchable}providers/postmark/index.html")


def test_a_view_of_the_list_is_in_its_address_and_survives_back(open_tab, address):
    tab = open_tab(address, viewport=PHONE)
    tab.goto("attempts/index.html")
    tab.get_by_label("Provider").select_option("postmark")
    tab.get_by_label("Sort").select_option("Time, descending")
    rows = tab.locator("#attempts tbody tr")
    expect(rows).to_have_count(POSTMARK_ATTEMPTS)
    times = [float(cell.get_attribute("data-sort")) for cell in rows.locator("[data-label=Time]").all()]
    assert times == sorted(times, reverse=True)
    view, shown = tab.url, rows.all_inner_texts()
    assert view.endswith("?provider=postmark&sort=-time")

    rows.first.get_by_role("link").first.click()
    tab.go_back()
    shared = open_tab(address, viewport=PHONE)
    shared.goto(view)
    for each in (tab, shared):
        expect(each.get_by_label("Provider")).to_have_value("postmark")
        expect(each.locator("#attempts tbody tr")).to_have_text(shown, use_inner_text=True)


def test_the_list_is_searched_for_what_went_wrong(open_tab, address):
    tab = open_tab(address)
    searches = {"winter leak": 1, "agentmail 429": 1, "winter harness-error": 3, "winter sendgrid 403": 3}
    for words, found in searches.items():
        tab.goto(f"attempts/index.html?words={words}")
        expect(tab.locator("#attempts tbody tr")).to_have_count(found)
    tab.goto("attempts/index.html?study=no-such-study")
    expect(tab.locator("#attempts tbody tr")).to_have_count(0)


def test_a_list_that_cannot_load_says_so_and_tries_again(browser, address):
    with browser.new_page(base_url=address) as tab:
        tab.route("**/rows.js", lambda route: route.abort(), times=1)
        tab.goto("attempts/index.html?provider=postmark")
        expect(tab.get_by_role("alert")).to_contain_text("not filtered")
        tab.get_by_role("button", name="Try again").click()
        expect(tab.locator("#attempts tbody tr")).to_have_count(POSTMARK_ATTEMPTS)
        expect(tab.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize("study", ["winter", "guide"])
def test_each_count_in_a_ranking_opens_just_those_attempts(open_tab, address, study):
    tab = open_tab(address)
    tab.goto(f"studies/{study}/index.html")
    counts = tab.locator("#ranking td.count a").evaluate_all("links => links.map((a) => [a.href, a.text])")
    assert len(counts) >= 3
    for link, count in counts:
        tab.goto(link)
        expect(tab.locator("#attempts tbody tr")).to_have_count(int(count))


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 720}])
def test_the_first_screen_says_what_who_how_sure_and_how_real(open_tab, address, viewport):
    tab = open_tab(address, viewport=viewport, java_script_enabled=False)
    tab.goto("index.html")
    for words in (
        "Can a coding agent integrate an email API?",
        "A real agent and model, against the real providers",
        "Resend has the highest rate",
        "This study does not separate the providers",
        "A bar is the 95% interval",
    ):
        expect(tab.get_by_text(words).first).to_be_in_viewport(ratio=1)
    for row in tab.locator("#ranking tbody tr").all()[:3]:
        expect(row.locator(".rate")).to_be_in_viewport(ratio=1)
    if viewport == PHONE:
        tab.get_by_label("Show outcomes, time and cost").check()
    expect(tab.locator("#ranking [data-label='Median time']").first).to_be_visible()


def test_at_1024_a_providers_page_shows_the_reason_without_scrolling(open_tab, address):
    tab = open_tab(address, viewport={"width": 1024, "height": 768})
    for page in ("providers/postmark/index.html", "index.html"):
        tab.goto(page)
        assert (
            tab.locator(".frame").evaluate_all(
                "all => all.filter((f) => f.scrollWidth > f.clientWidth).length"
            )
            == 0
        )
        expect(tab.get_by_text("Key leaked").first).to_be_visible()


def test_on_a_phone_a_files_whole_name_is_shown_and_a_command_has_the_width(open_tab, address):
    tab = open_tab(address, viewport=PHONE)
    tab.goto("studies/winter/index.html")
    assert boxes(tab, "pre.command")[0]["width"] > 0.75 * PHONE["width"]
    tab.goto(f"attempts/{HOSTILE_ID}/index.html")
    cut = tab.locator("#files summary code").evaluate_all(
        "all => all.map((e) => e.scrollWidth > e.clientWidth)"
    )
    assert cut and not any(cut)


def test_the_keyboard_skips_to_the_content_and_opens_the_manuals_menu(open_tab, address):
    tab = open_tab(address, viewport=PHONE)
    tab.goto("providers/index.html")
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("link", name="Skip to content")).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.locator("#content")).to_be_focused()

    tab.goto("studies.html")
    tab.locator(".menu summary").press("Enter")
    links = tab.locator(".menu a").all()
    assert len(links) > 10
    for link in links:
        tab.keyboard.press("Tab")
        expect(link).to_be_focused()
        assert link.evaluate(IS_ON_TOP)


def test_without_scripts_a_focused_link_is_on_view(open_tab, address):
    tab = open_tab(address, viewport={"width": 1280, "height": 700}, java_script_enabled=False)
    tab.goto("models.html")
    (last := tab.locator(".md-sidebar--primary a").last).focus()
    assert last.evaluate(IS_ON_TOP)

    tab.goto("attempts/index.html")
    link = tab.locator("#attempts [data-label=Study] > a").nth(20)
    link.evaluate("(link) => scrollBy(0, link.getBoundingClientRect().top - 10)")
    link.focus()
    assert link.evaluate(IS_ON_TOP)


def test_copy_takes_the_commands_without_their_prompts(open_tab, address):
    tab = open_tab(address, permissions=["clipboard-read", "clipboard-write"])
    tab.goto("site.html")
    tab.locator(".highlight", has_text="$ bench site serve --preview").get_by_role("button").click()
    assert (
        tab.evaluate("navigator.clipboard.readText()")
        == "bench site build --preview\nbench site serve --preview"
    )


@pytest.mark.parametrize("page", ["providers/resend/index.html#badge", "studies/winter/index.html#cite"])
def test_the_badge_and_the_citation_are_copied(open_tab, address, page):
    tab = open_tab(address, permissions=["clipboard-read", "clipboard-write"])
    tab.goto(page)
    box = tab.locator("h2:target ~ .copyable").first
    box.get_by_role("button", name="Copy").press("Enter")
    expect(box.get_by_role("button")).to_have_text("Copied")
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert "https://owner.example/agent-bench/" in copied and copied == box.locator("pre").text_content()


def boxes(tab, selector):
    return tab.locator(selector).evaluate_all(
        "all => all.map((each) => each.getBoundingClientRect().toJSON())"
    )


def test_ten_repetitions_are_all_on_view_in_even_cells(open_tab, address):
    tab = open_tab(address, viewport={"width": 1280, "height": 800})
    tab.goto("studies/tenfold/index.html")
    cells, [frame] = boxes(tab, "#attempts-mailgun .cell"), boxes(tab, "#grid .frame")
    assert len(cells) == 11 and max(cell["right"] for cell in cells) <= frame["right"]
    assert len({(round(cell["width"]), round(cell["height"])) for cell in cells}) == 1


def test_on_a_phone_every_tab_is_on_the_screen_and_the_bars_share_one_axis(open_tab, address):
    tab = open_tab(address, viewport=PHONE)
    tab.goto("studies/tenfold/index.html")
    assert max(box["right"] for box in boxes(tab, ".sections a")) <= PHONE["width"]
    bars = boxes(tab, "#ranking .rate svg")
    assert len(bars) == 2 and len({(bar["left"], bar["right"]) for bar in bars}) == 1


def test_back_returns_to_the_same_place_in_a_long_list_and_filters_can_be_cleared(open_tab, address):
    tab = open_tab(address)
    tab.goto("attempts/index.html?sort=time")
    rows = tab.locator("#attempts tbody tr")
    expect(rows).to_have_count(PAGE_SIZE)
    tab.get_by_role("button", name="Show more").click()
    link = rows.nth(PAGE_SIZE + 5).get_by_role("link").first
    link.click()
    tab.go_back()
    expect(link).to_be_in_viewport()

    tab.get_by_role("button", name="Clear filters").click()
    expect(tab.get_by_label("Outcome").first).to_have_value("")
    expect(tab.locator("output")).to_have_text(re.compile(r"^(\d+) of \1 attempts"))
    assert tab.url.endswith("index.html")


def test_the_controls_page_is_short_and_a_link_opens_a_control(open_tab, small, tmp_path):
    small.controls.parent.mkdir(exist_ok=True)
    shutil.copy(PROJECT / "data" / "controls.json", small.controls)
    build_site(small, tmp_path / "site")
    tab = open_tab(f"{(tmp_path / 'site').as_uri()}/", viewport=PHONE)
    tab.goto("controls/index.html")
    assert tab.evaluate("document.documentElement.scrollHeight") < 3 * PHONE["height"]
    tab.goto("controls/index.html#control-gives-up")
    expect(tab.locator(":target .command").first).to_be_visible()
