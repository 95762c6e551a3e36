"""Model-checks the shared protocols under a weak memory order, which no emulator would show.

A model's first comment numbers the orderings that it relies on, and quotes each from the source.
"""

import re
from pathlib import Path

import pytest
from harness import ROOT, output_of

MODELS = [path for path in sorted(Path(__file__).parent.glob("*.pml")) if path.stem != "memory"]
ORDERINGS = [
    pytest.param(model, *ordering, id=f"{model.stem}-{ordering[0]}")
    for model in MODELS
    for ordering in re.findall(r"^ \* (\d+) (\S+): (.*)", model.read_text(), re.MULTILINE)
]


def check(model, folder, without=0):
    output_of("spin", f"-DWITHOUT={without}", "-a", model, cwd=folder)
    output_of("cc", "-DSAFETY", "-w", "-o", "pan", "pan.c", cwd=folder, timeout=300)
    return output_of("./pan", "-n", "-w20", cwd=folder, timeout=300)


@pytest.mark.parametrize(("model", "number", "source", "quotation"), ORDERINGS)
def test_the_source_has_the_ordering(model, number, source, quotation):
    assert f"ORDER({number})" in model.read_text()
    assert quotation in " ".join((ROOT / source).read_text().split())


@pytest.mark.long
@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.stem)
def test_the_protocol_holds(model, tmp_path):
    outcome = check(model, tmp_path)
    assert "errors: 0" in outcome
    assert "too small" not in outcome and "not completed" not in outcome


@pytest.mark.long
@pytest.mark.parametrize(("model", "number", "source", "quotation"), ORDERINGS)
def test_the_protocol_fails_without_the_ordering(model, number, source, quotation, tmp_path):
    outcome = check(model, tmp_path, without=number)
    assert "assertion violated" in outcome and "invalid array index" not in outcome
