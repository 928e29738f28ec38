import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.site_gen.showcase import HOSTILE_ID, PURGED_ID
from tests.synthetic import START, run_id_of

pytestmark = pytest.mark.browser

ATTEMPT = run_id_of("postmark", ("winter", 2), START.replace(day=START.day + 1))
FOLDERS = ["studies", "studies/trial", "providers", "providers/resend", "attempts", "controls", "data"]
FOLDERS += [
    "protocols",
    "protocols/2.0.0",
    *(f"attempts/{name}" for name in (ATTEMPT, HOSTILE_ID, PURGED_ID)),
]
PAGES = ["index.html", "method.html", "commands.html", *(f"{folder}/index.html" for folder in FOLDERS)]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_tab(browser):
    """A tab that fails the test on a console error, a dialog, or a request outside `base`."""
    faults, tabs = [], []

    def opened(base, **options):
        def route(intercepted):
            if intercepted.request.url.startswith(base):
                intercepted.continue_()
            else:
                faults.append(intercepted.request.url)
                intercepted.abort()

        tab = browser.new_page(base_url=base, **options)
        tab.route("**/*", route)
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
    tab.get_by_role("row", name="Attempt 2").get_by_role("link", name="accepted").click()
    assert tab.url.endswith(f"{ATTEMPT}/index.html#check-accepted")
    expect(tab.locator(":target")).to_contain_text("Fail")


def test_from_disk_the_list_filters_and_sorts(open_tab, site):
    tab = open_tab(f"{site.as_uri()}/")
    tab.goto("method.html")
    tab.get_by_role("link", name="Attempts", exact=True).click()
    tab.get_by_label("Provider").select_option("loops")
    rows = tab.locator("#attempts tbody tr")
    expect(rows).to_have_count(4)
    for _ in ("ascending", "descending"):
        tab.get_by_role("button", name="Time").click()
        expect(rows.last).to_contain_text("sandbox")
    expect(rows.first).to_contain_text("timeout")


def test_a_link_unfolds_its_step_and_the_manual_is_searched(open_tab, address):
    tab = open_tab(address)
    tab.goto(f"attempts/{ATTEMPT}/index.html#step-2")
    expect(tab.locator("#step-2 pre").first).to_be_visible()
    tab.goto("method.html")
    tab.get_by_role("textbox", name="Search").press_sequentially("wilson")
    expect(tab.locator(".md-search-result__item").first).to_contain_text("Method", timeout=30_000)
