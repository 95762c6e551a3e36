"""Each Java incident gets the right line and diagnosis, and its fix gets none."""

import pytest
from harness import live, sites
from test_examples import Example, line_of, passes


@pytest.mark.parametrize(
    ("path", "unread"),
    [("/moved", 0), ("/moved-at-length", 20)],
)
def test_redirect(tenure, monkeypatch, path, unread):
    monkeypatch.setenv("REDIRECT", path)
    example = Example(tenure, "java-redirect")
    assert "Timeout waiting for connection from pool" in example.faulty_run.stderr
    assert "40 calls passed" in example.fixed_run.stdout
    assert live(example.assert_blames("java-redirect/Fetch.java", "dropped", "lease"))[0] == 20
    sockets = [h for site in sites(example.faulty, kind="socket") for h in site["handles"]]
    assert sum(bool(socket["unread_bytes"]) for socket in sockets) == unread
    example.assert_fix_is_clean()


def test_unreleased(tenure):
    example = Example(tenure, "java-unreleased")
    assert "ConnectionPoolTimeoutException" in example.faulty_run.stderr
    assert "40 checks passed" in example.fixed_run.stdout
    assert live(example.assert_blames("java-unreleased/Poller.java", "never", "lease"))[0] == 20
    example.assert_fix_is_clean()


def test_slow_shard(tenure):
    example = Example(tenure, "java-slow-shard")
    example.assert_names_slow_shard("java-slow-shard/FrontEnd.java", sockets=4)


def test_indexer(tenure):
    example = Example(tenure, "java-indexer")
    (lookup,) = example.assert_blames("java-indexer/Indexer.java", "never closed", "statement")
    assert (lookup["live"], lookup["verdict"]) == (20_000, "leak")
    assert lookup["handles"][0]["label"] == "SELECT name FROM authors WHERE id = ?"
    example.assert_fix_is_clean()


def test_backlog(tenure):
    example = Example(tenure, "java-backlog")
    assert "OutOfMemoryError" in example.faulty_run.stdout + example.faulty_run.stderr
    location = line_of("java-backlog/Backlog.java", "queued")
    assert location in example.printed_report
    (queued,), few = (
        [site for site in sites(report, kind="object") if passes(site, location)]
        for report in (example.faulty, example.fixed)
    )
    assert live(few)[1] < queued["live_bytes"] / 2  # The last of them await a collection.
    assert (queued["acquirer"], queued["verdict"]) == ("byte[]", "leak")
    workers = sites(example.faulty, kind="thread", under="Backlog.main")
    assert live(workers)[0] == 2 and {site["verdict"] for site in workers} == {"bounded"}
    example.assert_fix_is_clean()
