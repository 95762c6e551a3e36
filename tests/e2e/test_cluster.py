"""Real recordings from several nodes, read together."""

import json

from harness import ROOT, TENURE, compile_program, output_of, sites


def test_example_names_the_leaking_replica_and_keeps_both_lives_of_another(tenure, terminal):
    env = {"TENURE": TENURE, "EXAMPLE_DIR": tenure.folder}
    example = tenure.run(ROOT / "examples/run", "cluster", launch="alone", env=env, timeout=180)
    report = tenure.report("faulty")
    (finding,) = report["findings"]
    (leaker,) = finding["processes"]
    assert leaker["labels"] == {"collection": "books", "shard": "1", "replica": "b"}
    assert finding["location"].startswith("highlight (replica.c:")
    assert "departs from its siblings" in finding["departure"]
    assert " ".join(finding["departure"].split()) in " ".join(example.stdout.split())
    lives = [p for p in report["processes"] if p["recording"].endswith("shard2b.db")]
    assert [life["signal"] for life in lives] == [9, 15]
    assert all(life["final"] and sites(life, "answer_query") for life in lives)
    assert "replica=b" in tenure.cli("check", "faulty", status=1).stdout
    terminal.start(TENURE, "top", "faulty")
    terminal.expect("highlight")


def test_one_line_is_one_finding_across_hosts_and_builds(tenure):
    (tenure.folder / "copies").mkdir()
    for host, flag in ("node1", "-O2"), ("node2", "-O1"):
        tenure.recording = tenure.folder / f"{host}.db"
        named = (
            "unshare",
            "--user",
            "--map-root-user",
            "--uts",
            "sh",
            "-c",
            'hostname $0; exec "$@"',
        )
        command = TENURE, "run", "-o", tenure.recording, "--tick=10ms", "--"
        program = compile_program(ROOT / "examples/cluster/replica.c", flag)
        tenure.start(*named, host, *command, program, "--highlight", launch="alone")
        tenure.wait_for_report(lambda report: report["findings"])
        output_of("sqlite3", tenure.recording, f".backup copies/{host}.db", cwd=tenure.folder)
    (finding,) = tenure.report("copies")["findings"]
    assert sorted(part["host"] for part in finding["processes"]) == ["node1", "node2"]
    diff = tenure.cli("diff", "--format=json", "copies/node1.db", "copies/node2.db").stdout
    assert "new" not in [s["change"] for s in json.loads(diff)["sites"] if "highl" in s["location"]]
