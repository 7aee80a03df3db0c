"""A hub's translator in twinserve, beside the bare model on CTranslate2.

The file is a TSV table with a column for English and one for the target.
"""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
from loadtest.benchmark.served import TWINSERVE, serve
from sacrebleu import BLEU, CHRF
from sentencepiece import SentencePieceProcessor

from twinserve import Twinserve
from twinserve_models.files.text import read_lines
from twinserve_models.seq2seq.cache import converted_folder
from twinserve_models.seq2seq.converted import Converted

PARTS = ("python", "list", "workers", "clients")
CLIENTS, BARE_BATCH, LIST_ITEMS = 16, 32, 128

Translate = Callable[[Sequence[str]], list[str]]


def bare(name: str, target: str, **threads: int) -> Translate:
    """Greedy, in batches sorted by length, for a model that is told only its target."""
    folder = converted_folder(name, "int8")
    converted = Converted.load(folder)
    pieces = SentencePieceProcessor(str(folder / converted.source_pieces))
    model = ctranslate2.Translator(str(folder), compute_type="int8", **threads)
    prefix = list(converted.directions[0].targets[target])

    def translate(texts: Sequence[str]) -> list[str]:
        sources = [[*prefix, *pieces.encode(text, out_type=str), "</s>"] for text in texts]
        results = model.translate_batch(sources, beam_size=1, max_batch_size=BARE_BATCH)
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


def one_by_one(translate: Translate, clients: int) -> Translate:
    def translate_all(texts: Sequence[str]) -> list[str]:
        with ThreadPoolExecutor(clients) as pool:
            return list(pool.map(lambda text: translate([text])[0], texts))

    return translate_all


def report(
    name: str, translate: Translate, rows: Sequence[Sequence[str]], out: Path | None
) -> None:
    texts, references = zip(*rows, strict=True)
    translate(["The first sentence is not timed."])
    start = time.perf_counter()
    written = translate(texts)
    rate = len(texts) / (time.perf_counter() - start)
    bleu, chrf = (metric.corpus_score(written, [references]).score for metric in (BLEU(), CHRF()))
    print(f"| {name} | {len(texts)} | {rate:.2f} | {bleu:.2f} | {chrf:.2f} |", flush=True)
    if out:
        (out / f"{name}.txt").write_text("".join(f"{line}\n" for line in written), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m loadtest.hub", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--translator", default="google-t5/t5-base")
    parser.add_argument("--target", default="de")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth row")
    parser.add_argument("--out", type=Path, help="a folder for the translations")
    options = parser.parse_args()
    header, *lines = (line.split("\t") for line in read_lines(options.file) if line)
    rows = [(row[header.index("en")], row[header.index(options.target)]) for row in lines]
    rows, target, out = rows[:: options.every], options.target, options.out
    request = {"source": "en", "targets": [target]}
    alone, models = bare(options.translator, target), Twinserve(translator=options.translator)

    def in_python(texts: Sequence[str]) -> list[str]:
        return [each.translations[target].text for each in models.translate_many(texts, **request)]

    print("| | sentences | a second | BLEU | chrF |")
    if {"python", "list"} & set(options.parts):
        report("bare, a list", alone, rows, out)
    if "workers" in options.parts:
        halves = {"inter_threads": 2, "intra_threads": max(1, (os.cpu_count() or 1) // 2)}
        report(
            "bare with two workers, a list", bare(options.translator, target, **halves), rows, out
        )
    if "python" in options.parts:
        report("Python API, a list", in_python, rows, out)
    if not {"list", "clients"} & set(options.parts):
        return
    with serve(*TWINSERVE, "--only", "translation", "--translator", options.translator) as server:

        def served(texts: Sequence[str]) -> list[str]:
            lists = (texts[at : at + LIST_ITEMS] for at in range(0, len(texts), LIST_ITEMS))
            replies = (server.post("/translate", text=some, **request) for some in lists)
            return [r["translations"][target]["text"] for each in replies for r in each["results"]]

        if "list" in options.parts:
            report("REST, a list", served, rows, out)
        if "clients" in options.parts:
            report("bare, one at a time", one_by_one(alone, 1), rows[::4], out)
            report(f"REST, {CLIENTS} clients", one_by_one(served, CLIENTS), rows, out)


if __name__ == "__main__":
    main()
