"""The HTML report in Chromium."""

import pytest
from harness import compile_program
from harness.browser import open_browser
from harness.incident import PEER, SQL, write_hostile, write_incident, write_java
from harness.synthetic import Recording
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path
        browser.get(path.as_uri())

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.browser.execute_script(script, selector)

    def named(self, selector, text):
        elements = self.browser.find_elements(By.CSS_SELECTOR, selector)
        return elements[self.texts(selector).index(text)]

    def click(self, element):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def report(tenure, browser):
    def open_report(*options):
        tenure.cli("report", "-o", "report.html", *options, tenure.recording)
        return Page(browser, tenure.folder / "report.html")

    yield open_report
    assert browser.get_log("browser") == []


def test_conclusion_and_findings(tenure, report):
    write_incident(tenure.recording)
    page = report()
    assert page.texts("h1") == ["3 leaks."]
    assert "searchd 100 was killed for lack of memory (OOM)" in page.texts("#conclusion p")[0]
    sockets, statements, heap = page.texts(".finding")
    assert "Acquired at pool_connect (pool.c:88); release with close." in sockets
    assert f"{PEER} CLOSE_WAIT, 512 B unread" in sockets
    assert f"150\t{SQL}" in statements
    assert "293 KB in 300 blocks lost" in heap
    assert "global tables" in page.find("#process-details").text
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_generations(tenure, report):
    write_incident(tenure.recording)
    page = report()
    assert page.texts("#generations .legend > *") == [
        "Heap 10 MB",
        "old 10 MB",
        "survivor 29 KB",
        "eden 0 B",
    ]
    page.click(page.named("#generations button", "Sockets"))
    assert page.texts("#generations .legend > *")[:2] == ["Sockets 600", "old 555"]
    page.browser.implicitly_wait(30)  # A chart is drawn once it has been laid out.
    ActionChains(page.browser).move_to_element(page.find("#generations svg")).perform()
    assert page.find("#tip").text.startswith("After 1.")
    Select(page.find("#process")).select_by_visible_text("helper 101")
    assert page.texts("#generations .legend b") == ["Heap 100 B"]


def test_java_heap_has_a_chart(tenure, report):
    write_java(tenure.recording)
    assert report().texts("#generations .legend b") == ["Java heap ~100 MB", "Heap 64 MB"]


def test_flame_graph_zooms(tenure, report):
    def share(name):
        return page.named(".frame", name).rect["width"] / page.find("#flame-frames").rect["width"]

    write_incident(tenure.recording)
    page = report()
    assert share("read_row") == pytest.approx(400_000 / (400_000 + 10 * 2**20), abs=0.002)
    page.click(page.named(".frame", "serve"))
    assert page.texts(".frame") == ["all", "searchd", "main", "serve", "read_row"]
    assert share("read_row") == pytest.approx(1, abs=0.002)
    page.find("body").send_keys(Keys.ESCAPE)
    page.find("#flame-search").send_keys("LOAD")
    assert page.texts(".frame.found") == ["load_table"]
    assert "Matches: 10 MB" in page.find("#flame-note").text
    page.click(page.named("#measures button", "Handles"))
    assert share("pool_connect") == pytest.approx(0.75, abs=0.002)


def test_table_searches_and_sorts(tenure, report):
    def functions():
        return [text.split()[0] for text in page.texts(".site code")]

    write_incident(tenure.recording)
    page = report()
    assert functions()[:4] == ["pool_connect", "find_author", "read_row", "load_table"]
    page.click(page.named("th button", "Peak"))
    assert functions()[0] == "sort"
    Select(page.find("#kind")).select_by_visible_text("socket")
    assert functions() == ["pool_connect"]
    Select(page.find("#kind")).select_by_index(0)
    for text, found in ("delete FROM", "find_author"), ("table.c", "load_table"):
        page.find("#site-search").clear()
        page.find("#site-search").send_keys(text)
        assert functions() == [found]
    page.click(page.find(".site"))
    assert "global tables -> 10 MB in 10 blocks from load_table" in page.find(".opened").text


def test_markup_stays_text(tenure, report):
    markup = (
        "</pre></script><!--<script>alert(1)</script><img src=x onerror=alert(2)>\"'&lt;@@data@@"
    )
    write_hostile(tenure.recording, markup)
    page = report()
    shut = ".site, details:not([open]) summary"
    page.browser.execute_script(f"document.querySelectorAll('{shut}').forEach((e) => e.click())")
    for part, whose in (
        ("#conclusion", ["warning", "function"]),
        ("#generations", ["odd"]),
        ("#findings", ["statement", "file", "thread", "socket", "function"]),
        ("#flame", ["function"]),
        ("#sites", ["statement", "file", "thread", "socket", "function"]),
    ):
        for word in whose:
            assert f"{word} {markup}" in page.texts(part)[0]
    assert markup in page.browser.title
    assert page.texts("img") == []
    assert len(page.texts("script")) == 2
    assert "<img" not in page.path.read_text()


def test_it_reads_without_scripts(tenure, report, browser):
    write_incident(tenure.recording)
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        text = report().find("body").text
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert text == tenure.cli("report", tenure.recording).stdout.strip()


@pytest.mark.parametrize("options", [["--at=50s"], ["--kind=thread"], ["--rank=churn"]])
def test_options(tenure, report, options):
    write_incident(tenure.recording)
    page = report(*options)
    assert page.texts("h1")[0] in tenure.cli("report", *options, tenure.recording).stdout
    assert page.find("#footer").text.startswith("Made by tenure")


def test_size_is_bounded_with_many_processes(tenure, report):
    with Recording(tenure.recording) as recording:
        for number in range(150):
            recording.process(ticks=60).site(f"leak_{number} a.c:1", lambda tick: 5 * tick)
    page = report()
    assert page.texts("h1") == ["150 leaks."]
    assert len(page.texts(".finding")) == 50
    assert "40 of the 150 processes" in page.find("#footer").text


def test_size_is_bounded_with_many_sites(tenure, report):
    daemon = tenure.start(compile_program("bushy_stacks"), 100_000)
    daemon.expect("ready")
    daemon.wait()
    page = report()
    assert page.path.stat().st_size < 3_000_000
    assert len(page.texts(".site")) == 25
    assert "This file leaves out 9" in page.find("#site-note").text
    assert "narrowest frames are left out" in page.find("#flame-note").text
