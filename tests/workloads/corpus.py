"""Seeded documents whose words follow Zipf's law, as those of real text do."""

import itertools
import random
import string
from pathlib import Path

from harness import made_once

TAGS = 500
_RECIPE = Path(__file__).read_text()


def _writer(generator, words):
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return lambda length: " ".join(generator.choices(words, cum_weights=weights, k=length))


def table(rows):
    """A tab-separated file of id, title, body and shelf. Row N holds the word tagK, K = N mod TAGS,
    so the answer to a query for a tag is known in advance."""

    def make(folder):
        text = _writer(random.Random(1), [f"w{number}" for number in range(50_000)])
        with open(folder / "corpus.tsv", "w") as out:
            for row in range(1, rows + 1):
                out.write(f"{row}\t{text(6)}\t{text(120)} tag{row % TAGS}\t{row % 20}\n")

    return made_once(f"table {rows} {_RECIPE}", make) / "corpus.tsv"


def website(documents):
    """A tree with two HTML pages for each text file."""

    def make(folder):
        generator = random.Random(1)
        lengths = [generator.randint(3, 12) for _ in range(20_000)]
        words = ["".join(generator.choices(string.ascii_lowercase, k=n)) for n in lengths]
        text = _writer(generator, words)
        for number in range(documents):
            section = folder / str(number % 30)
            section.mkdir(exist_ok=True)
            paragraphs = [text(50) for _ in range(8)]
            if number % 3 == 0:
                (section / f"{number}.txt").write_text("\n\n".join(paragraphs) + "\n")
                continue
            body = "".join(
                f'<p>{paragraph} <a href="/{generator.randrange(documents)}">{text(2)}</a></p>\n'
                for paragraph in paragraphs
            )
            (section / f"{number}.html").write_text(
                f"<html><head><title>{text(5)}</title></head><body>\n{body}</body></html>\n"
            )

    return made_once(f"website {documents} {_RECIPE}", make)
