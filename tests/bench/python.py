"""What a Python script pays for tenure, beside memray's default mode."""

from harness.python import conda_python

from .trial import HERE, Trial, medians

TOOLS = ["alone", "tenure", "memray"]
SCRIPTS = ["index", "json", "trees", "sqlite", "buffers", "re", "records", "deep", "asyncio"]


def run(tool, interpreter, script, scale):
    memray = ["-m", "memray", "run", "--quiet", "-o", "recording.bin"] if tool == "memray" else []
    with Trial("alone" if memray else tool) as trial:
        command = interpreter, *memray, HERE / "python_scripts.py", script, scale
        assert trial.start(*command).wait(timeout=900).stdout == "done\n"
    return trial.cpu_s


def python(options):
    """CPython 3.12's CPU time as a multiple of the unmonitored run, with the recorder's included"""
    yield "Script", "Alone (s)", "tenure", "memray", "tenure's added CPU / memray's"
    interpreter = conda_python("python=3.12", "memray")
    for script in SCRIPTS:
        cost = medians(
            TOOLS, options.repeat, lambda tool, s=script: run(tool, interpreter, s, options.scale)
        )
        alone, tenure, memray = (cost[tool] for tool in TOOLS)
        figures = alone, tenure / alone, memray / alone, (tenure - alone) / (memray - alone)
        yield script, *(f"{figure:.2f}" for figure in figures)
