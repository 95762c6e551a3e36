"""Each incident gets the right line and diagnosis, and its fix gets none."""

import json
import signal

from harness import ROOT, TENURE, compile_program, live, sites

EXAMPLES = ROOT / "examples"


class Example:
    """Runs an example with and without its fault. `faulty` and `fixed` are the JSON reports."""

    def __init__(self, tenure, name):
        self.tenure = tenure
        runs = [
            tenure.start(
                *(EXAMPLES / "run", name, *options),
                launch="alone",
                env={"TENURE": TENURE, "EXAMPLE_DIR": tenure.folder / mode},
            )
            for mode, options in (("faulty", []), ("fixed", ["--fixed"]))
        ]
        self.faulty_run, self.fixed_run = (run.wait(timeout=180) for run in runs)
        self.recordings = "faulty/faulty.db", "fixed/fixed.db"
        self.faulty, self.fixed = map(tenure.report, self.recordings)
        printed = self.faulty_run.stdout.partition("$ tenure report")[2]
        self.printed_report = " ".join(printed.split())

    def assert_blames(self, source, fault, kind):
        """The printed report names that line, and the diff shows its sites fixed. Returns them."""
        location = line_of(source, fault)
        assert location in self.printed_report, self.printed_report
        assert self.changes(kind, lambda site: passes(site, location)) == {"fixed"}
        return [site for site in sites(self.faulty, kind=kind) if passes(site, location)]

    def assert_names_slow_shard(self, source, sockets):
        shard = self.faulty_run.expect(r"slow shard is (\S+)\.")[1]
        assert f"{sockets} sockets to tcp {shard}" in self.printed_report
        assert "The peer is slow" in self.printed_report
        assert line_of(source, "may wait") in self.printed_report
        assert sites(self.faulty, verdict="leak") == []
        self.assert_fix_is_clean()

    def changes(self, kind, wanted):
        diff = json.loads(self.tenure.cli("diff", "--format", "json", *self.recordings).stdout)
        return {site["change"] for site in diff["sites"] if site["kind"] == kind and wanted(site)}

    def assert_fix_is_clean(self):
        assert sites(self.fixed, verdict="leak") + sites(self.fixed, verdict="suspect") == []


def line_of(source, fault):
    path = EXAMPLES / source
    lines = enumerate(path.read_text().splitlines(), start=1)
    (number,) = [number for number, line in lines if f"FAULT: {fault}" in line]
    return f"{path.name}:{number}"


def passes(site, location):
    return any(f"/{f['file']}:{f['line']}".endswith(f"/{location}") for f in site["stack"])


def stat_column(output, name):
    table = output.partition("$ tenure stat")[2].partition("$ tenure report")[0]
    rows = [line.split() for line in table.splitlines()]
    header = next(row for row in rows if name in row)
    figures = [row[header.index(name)] for row in rows if row and row[0][0].isdigit()]
    return [float(figure) for figure in figures]


def test_indexer(tenure):
    example = Example(tenure, "indexer")
    (lookup,) = example.assert_blames("indexer/catalogue_sqlite.c", "never finalized", "statement")
    assert (lookup["live"], lookup["verdict"]) == (100_000, "leak")
    assert lookup["handles"][0]["label"] == "SELECT name FROM authors WHERE id = ?"
    (batches,) = example.assert_blames("indexer/indexer.c", "kept in sent_batches", "heap")
    assert (batches["live"], batches["verdict"]) == (20, "leak")
    assert len(example.faulty["findings"]) == 2, "SQLite's page cache is no leak"

    old = stat_column(example.faulty_run.stdout, "OU")
    assert old == sorted(old) and old[-1] > 50_000
    assert max(stat_column(example.fixed_run.stdout, "OU")) < 10_000
    example.assert_fix_is_clean()


def test_indexer_on_mariadb(tenure):
    example = Example(tenure, "indexer-mariadb")
    assert "max_prepared_stmt_count" in example.faulty_run.stderr
    assert "indexed 20000 rows" in example.fixed_run.stdout
    source = "indexer-mariadb/catalogue_mariadb.c"
    (lookup,) = example.assert_blames(source, "never closed", "statement")
    assert (lookup["live"], lookup["verdict"]) == (16_383, "leak")  # The refused one has a handle.
    example.assert_fix_is_clean()


def test_python_indexer(tenure):
    example = Example(tenure, "python-indexer")
    source = "python-indexer/indexer.py"
    assert live(example.assert_blames(source, "never closed", "connection"))[0] == 100
    assert line_of(source, "never dropped") in example.printed_report
    example.assert_fix_is_clean()


def test_redirect(tenure):
    example = Example(tenure, "redirect")
    assert "call 20: timeout waiting for a connection" in example.faulty_run.stderr
    assert "50 calls passed" in example.fixed_run.stdout
    assert live(example.assert_blames("redirect/fetch.c", "never finished", "lease"))[0] == 20
    assert live(sites(example.faulty, kind="socket", verdict="leak"))[0] == 20
    assert example.changes("socket", lambda site: True) == {"fixed"}
    culprit = line_of("redirect/fetch.c", "never finished")
    words = " ".join(example.printed_report.split())
    assert f"idle with unread replies, last used at {culprit}." in words
    example.assert_fix_is_clean()


def test_slow_shard(tenure):
    Example(tenure, "slow-shard").assert_names_slow_shard("slow-shard/front_end.c", sockets=20)


def test_backlog(tenure):
    example = Example(tenure, "backlog")
    (queue,) = example.assert_blames("backlog/backlog.c", "queued without a bound", "heap")
    assert queue["verdict"] == "leak"
    example.assert_fix_is_clean()


def test_backlog_is_found_though_it_is_freed_at_shutdown(tenure):
    backlog = tenure.start(compile_program(EXAMPLES / "backlog/backlog.c"), options=["--tick=10ms"])
    tenure.wait_for_report(lambda r: live(sites(r, "receive_document", verdict="leak"))[0] > 1500)
    backlog.popen.send_signal(signal.SIGTERM)
    assert "stopping with 2 threads" in backlog.wait().stderr
    assert live(sites(tenure.report(), "receive_document")) == (0, 0)
    location = line_of("backlog/backlog.c", "queued without a bound")
    assert location in tenure.cli("report", tenure.recording).stdout


def test_unknown_example_lists_the_known_ones(tenure):
    assert "slow-shard" in tenure.run(EXAMPLES / "run", "nothing", launch="alone", status=2).stderr
