"""The HTML report in Chromium."""

import pytest
from harness import compile_program
from harness.browser import open_browser
from harness.incident import PEER, SQL, write_hostile, write_incident, write_java
from harness.synthetic import STARTED_AT, Recording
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

    def run(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def focused(self):
        return self.browser.switch_to.active_element

    def box(self, selector):
        return self.run(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def functions(self):
        return [text.split()[0] for text in self.texts(".site code")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def report(tenure, browser):
    def open_report(*options, screen=(1366, 650)):
        size = {"width": screen[0], "height": screen[1], "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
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
    page.click(page.find("#generations svg"))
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
    write_incident(tenure.recording)
    page = report()
    functions = page.functions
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


def test_the_keyboard_passes_through_a_row(tenure, report):
    write_incident(tenure.recording)
    page = report()
    page.run("document.querySelector('.site').focus()")
    page.run("addEventListener('keydown', (e) => (window.swallowed = e.defaultPrevented))")
    page.press("c")
    assert page.run("swallowed") is False
    page.press(Keys.SPACE)
    assert len(page.texts(".opened")) == 1
    page.press(Keys.ENTER, Keys.TAB)
    assert page.texts(".opened") == []
    assert "find_author" in page.focused().text


def test_the_flame_graph_is_one_tab_stop_and_gives_figures_without_a_mouse(tenure, report):
    write_incident(tenure.recording)
    page = report()
    assert page.named(".frame", "load_table").get_attribute("data-figure") == "10 MB"
    page.find("#flame-search").send_keys(Keys.TAB)
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.find("#tip").text.startswith("serve\n391 KB, 3.7%")
    page.press(Keys.ENTER)
    assert page.focused().text == "serve"
    assert page.find("#flame-note").text == "serve: 391 KB, 3.7% of 10 MB."
    page.press(Keys.ESCAPE)
    assert page.focused().text == "all"
    page.press(Keys.TAB)
    assert page.focused().get_attribute("id") == "kind"


def test_the_allocations_graph_has_every_allocation(tenure, report):
    with Recording(tenure.recording) as recording:
        recording.process(ticks=200).site("keep a.c:1", lambda _: 5, acquired=50_000)
    page = report("--rank=allocations")
    assert page.find("#flame-note").text == "200,000 allocations in all."
    assert page.named(".frame", "(other sites)").get_attribute("data-figure") == "150,000"


def test_the_killed_replica_is_named_and_marked(tenure, report):
    with Recording(tenure.recording) as recording:
        for number in range(10):
            replica = recording.process("replica", signal=9 if number == 9 else 15)
            replica.site("load a.c:1", lambda _, number=number: 100 - number)
            if number < 9:
                replica.site("highlight a.c:2", lambda tick: 9 * tick, size=1000)
    page = report()
    killed = "replica 109 was killed by SIGKILL"
    assert page.texts("#conclusion p.leak")[0].startswith(killed)
    assert tenure.cli("report", tenure.recording).stdout.splitlines()[2].startswith(killed)
    leaking, other, *_ = page.texts("#process option")
    assert leaking.startswith("[leak] replica")
    assert other == "[killed] replica 109"


def write_socket_leak(path, **columns):
    """The sockets are opened in a pool, and abandoned by `search`. Some heap leaks too."""
    with Recording(path) as recording:
        process = recording.process("searchd", **columns)
        site = process.site("pool_connect pool.c:88 < main main.c:1", lambda t: 3 * t, "socket")
        used = {
            "use_stack": recording.stack("search query.c:40 < main main.c:2"),
            "used_at": STARTED_AT,
        }
        facts = {"state": "ESTABLISHED", "role": "connected", "unread_bytes": 512}
        process.handles(site, 600, PEER, **facts, **used)
        process.site("note notes.c:1", lambda tick: tick, size=1000)


def test_a_socket_leak_opens_on_sockets_and_is_found_by_its_line(tenure, report):
    write_socket_leak(tenure.recording)
    page = report()
    assert page.texts("[aria-pressed=true]") == ["Sockets", "Handles"]
    (line,) = page.texts("#finding-1 .place")
    assert line == "search (query.c:40)"
    page.find("#site-search").send_keys(line)
    assert page.functions() == ["pool_connect"]


def test_the_first_screen_says_what_to_do(tenure, report):
    write_incident(tenure.recording, command="java " + "-Dsolr.some.setting=value " * 150)
    page = report()
    assert "release with close" in page.texts("#finding-1 p")[0]
    assert page.box("#finding-1 p")["bottom"] < page.run("innerHeight")
    assert page.box("#generations")["height"] < 500


def test_an_opened_row_fits_a_phone(tenure, report):
    write_hostile(tenure.recording, "org.example.search.VeryLongName" * 3)
    page = report(screen=(390, 800))
    page.click(page.find(".site td"))
    for scrolled in 0, 1000:
        page.run(f"document.querySelector('.flush').scrollLeft = {scrolled}")
        box = page.box(".opened .halves")
        assert 0 <= box["left"] < box["right"] <= 390
    assert page.run("document.documentElement.scrollWidth") <= 390


def test_a_row_with_no_handles_has_no_size(tenure, report):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        owner = process.site("prepare db.c:1", lambda tick: int(tick < 5), "statement")
        process.site("prepare db.c:1", lambda _: 86, size=1024, owner=owner)
    page = report()
    sized = [row for row in page.texts(".site") if "86 KB" in row]
    assert len(page.texts(".site")) == 2
    assert [row.split()[1] for row in sized] == ["heap"]


def test_java_chart_shows_the_limit(tenure, report):
    with Recording(tenure.recording) as recording:
        process = recording.process("java")
        process.site("Cache.put Cache.java:31", lambda tick: tick, "object", 1 << 19)
        process.insert("process_limit", resource="java heap", source="-Xmx", maximum=512 << 20)
    page = report()
    assert "limit 512 MB" in page.texts("#generations .legend")[0]
    page.browser.implicitly_wait(30)
    assert 0 <= float(page.find("#generations line.limit").get_attribute("y1")) < 60


def test_rate_sorts_both_ways_and_keeps_the_focus(tenure, report):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        process.site("level a.c:1", lambda _: 9000, size=1000)
        for name, pace in ("middling", 4), ("fast", 9), ("slow", 2):
            process.site(f"{name} a.c:2", lambda tick, pace=pace: pace * tick, size=1000)
    page = report()
    page.click(page.named("th button", "Rate"))
    assert page.functions() == ["fast", "middling", "slow", "level"]
    page.press(Keys.ENTER)
    assert page.functions() == ["slow", "middling", "fast", "level"]
    assert page.texts("th[aria-sort=ascending]") == ["Rate"]


def test_show_more_only_adds_rows(tenure, report):
    with Recording(tenure.recording) as recording:
        process = recording.process(ticks=20)
        for number in range(30):
            process.site(f"site_{number} a.c:1", lambda _: 1)
    page = report()
    first = page.find(".site")
    page.click(first)
    page.click(page.find("#more"))
    assert len(page.texts(".site")) == 30
    assert first.get_attribute("aria-expanded") == "true"
    assert page.focused().text.split()[2] == page.functions()[25]


def test_a_warning_is_given_once(tenure, report):
    with Recording(tenure.recording) as recording:
        for _ in range(3):
            process = recording.process(ticks=20)
            process.insert("warning", text="It was attached late", incomplete=1)
            process.insert("warning", text="It was not scanned", incomplete=0)
    for text in report().find("body").text, tenure.cli("report", tenure.recording).stdout:
        assert text.count("It was attached late") == text.count("It was not scanned") == 1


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
        for word in whose:  # A function's name has what looks like template arguments folded.
            assert f"{word} {'<' if word == 'function' else markup}" in page.texts(part)[0]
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
            recording.process(ticks=60).site(f"leak_{number} a.c:1", lambda tick: 50 * tick)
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
