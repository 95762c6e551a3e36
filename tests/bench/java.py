"""What a JVM pays for tenure, beside Flight Recorder's sampling of old objects."""

from harness import Process
from workloads.jdbc import JdbcPostgreSQL, class_path

from .trial import Trial, medians

OLD_OBJECTS = """<?xml version="1.0"?>
<configuration version="2.0"><event name="jdk.OldObjectSample">
<setting name="enabled">true</setting><setting name="stackTrace">true</setting>
<setting name="cutoff">0 ns</setting></event></configuration>
"""
TOOLS = ["alone", "tenure", "jfr"]


def run(tool, program, target, count):
    with Trial("alone" if tool == "jfr" else tool) as trial:
        options = ["-Xmx1g", "-cp", class_path()]
        if tool == "jfr":
            (trial.folder / "old.jfc").write_text(OLD_OBJECTS)
            options.append("-XX:StartFlightRecording=settings=./old.jfc,filename=recording.jfr")
        printed = trial.start("java", *options, program, target, count).wait(timeout=900).stdout
        assert printed.split()[-1] == str(count)
    return trial


def java(options):
    """A JVM's CPU time as a multiple of the unmonitored run, with the recorder's included"""
    yield "Workload", "Alone (s)", "tenure", "JFR, old objects only"
    with JdbcPostgreSQL(lambda *command: Process(command), None) as server:
        for name, *work, count in (
            ("Lucene indexing", "LuceneLoad", "index", 25_000),
            ("JDBC loop on PostgreSQL", "JdbcLoop", server.url, 100_000),
        ):
            work.append(int(count * options.scale))
            cost = medians(TOOLS, options.repeat, lambda tool, work=work: run(tool, *work).cpu_s)
            ratios = (f"{cost[tool] / cost['alone']:.2f}" for tool in TOOLS[1:])
            yield name, f"{cost['alone']:.1f}", *ratios
