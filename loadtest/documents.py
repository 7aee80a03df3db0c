"""Translate real files: Django's and Sphinx's catalogues, and installed packages' READMEs.

Needs gettext's msgfmt, and `pip install --no-deps django sphinx`. Exits with 1 if a file is broken.
"""

import argparse
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import distribution, distributions, version
from pathlib import Path
from tempfile import mkdtemp

import polib
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from sacrebleu import CHRF

from twinserve import TranslatedFile, Twinserve
from twinserve_models.files.text import read_lines

PARTS = ("catalogues", "readmes", "speed")
TEMPLATES = {"django": "**/locale/en/LC_MESSAGES/*.po", "sphinx": "locale/sphinx.pot"}


def templates(package: str) -> list[Path]:
    return sorted(Path(str(distribution(package).locate_file(package))).glob(TEMPLATES[package]))


def references(template: Path, language: str) -> dict[tuple[str | None, str], str]:
    """What the package's own translators wrote."""
    folder = next(parent for parent in template.parents if parent.name == "locale")
    path = folder / language / "LC_MESSAGES" / f"{template.stem}.po"
    messages = polib.pofile(path).translated_entries() if path.exists() else []
    return {(each.msgctxt, each.msgid): each.msgstr for each in messages if each.msgstr}


def plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".:…")


def check_catalogues(
    models: Twinserve, targets: list[str], out: Path, corpora: Iterable[Path]
) -> int:
    trained = {plain(row.partition("\t")[0]) for path in corpora for row in read_lines(path)}
    broken = 0
    print("| catalogues | valid | translated | left | fuzzy | scored | chrF | not fuzzy | a copy |")
    for package in TEMPLATES:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        scored: dict[str, list[tuple[polib.POEntry, str]]] = defaultdict(list)
        for number, template in enumerate(templates(package)):
            name = out / f"{package}-{number}.{{lang}}.po"
            files = models.translate_file(template, name, source="en", targets=targets)
            for language, file in files.items():
                check = subprocess.run(["msgfmt", "--check", "-o", "/dev/null", str(file.path)])
                broken += bool(check.returncode)
                written, human = polib.pofile(str(file.path)), references(template, language)
                counts[language].update(
                    valid=int(check.returncode == 0),
                    translated=file.translated,
                    left=untranslated(file),
                    fuzzy=len(written.fuzzy_entries()),
                )
                scored[language] += [
                    (message, reference)
                    for message in written
                    if (reference := human.get((message.msgctxt, message.msgid)))
                    and plain(message.msgid) not in trained
                ]
        for language, count in counts.items():
            pairs = scored[language]
            print(
                f"| {package} {version(package)}, {language}",
                f"{count['valid']} of {len(templates(package))}",
                *(count[column] for column in ("translated", "left", "fuzzy")),
                len(pairs),
                chrf((message.msgstr, human) for message, human in pairs),
                chrf((message.msgstr, human) for message, human in pairs if not message.fuzzy),
                chrf((message.msgid, human) for message, human in pairs) + " |",
                sep=" | ",
            )
    return broken


def chrf(pairs: Iterable[tuple[str, str]]) -> str:
    texts, human = zip(*pairs, strict=True)
    return f"{CHRF().corpus_score(texts, [human]).score:.1f}"


def untranslated(file: TranslatedFile) -> int:
    return sum(finding.kind == "untranslated" for finding in file.findings)


def readmes() -> dict[str, str]:
    return {
        package.name: package.metadata["Description"]
        for package in sorted(distributions(), key=lambda package: package.name)
        if "markdown" in package.metadata.get("Description-Content-Type", "")
        and package.metadata.get("Description")
    }


def tree(markdown: str) -> tuple[object, ...]:
    """All but the prose. A sentence's links and emphases may change places."""

    def shape(node: SyntaxTreeNode) -> tuple[object, ...]:
        is_prose = node.type in ("text", "softbreak")
        children = [shaped for child in node.children if (shaped := shape(child))]
        if node.is_root or is_prose:
            return tuple(children)
        if node.type.startswith("html"):
            return node.type, node.content.count("<")
        is_inline = node.type in ("inline", "link", "image", "em", "strong", "s")
        code = node.content if node.type in ("fence", "code_block", "code_inline") else ""
        nested = sorted(children, key=repr) if is_inline else children
        return node.type, node.tag, node.attrs, code, nested

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return shape(SyntaxTreeNode(parser.parse(markdown)))


def check_readmes(models: Twinserve, targets: list[str], out: Path, most: int | None) -> int:
    found, count = list(readmes().items()), Counter[str]()
    for name, text in random.Random(0).sample(found, len(found))[:most]:
        (source := out / f"{name}.md").write_text(text, "utf-8")
        files = models.translate_file(
            source, out / f"{name}.{{lang}}.md", source="en", targets=targets
        )
        for file in files.values():
            if differs := tree(file.content.decode()) != tree(text):
                print(f"{file.path} has another tree than its source", file=sys.stderr)
            count.update(files=1, broken=differs, done=file.translated, left=untranslated(file))
    print(
        f"READMEs: {count['files'] - count['broken']} of {count['files']} translations have their "
        f"source's tree. {count['done']:,} paragraphs were translated, and {count['left']:,} left."
    )
    return count["broken"]


def distinct_messages(size: int) -> Iterator[polib.POEntry]:
    """The same 1,000 real ones over and over, numbered so that none is a repeat."""
    paths = [path for package in TEMPLATES for path in templates(package)]
    texts = sorted({message.msgid for path in paths for message in polib.pofile(path)})
    texts = random.Random(0).sample(texts, 1_000)
    for index in range(size):
        turn, place = divmod(index, len(texts))
        yield polib.POEntry(msgid=texts[place] + f" ({turn})" * bool(turn))


def time_catalogues(models: Twinserve, targets: list[str], out: Path, sizes: Sequence[int]) -> None:
    models.translate("The first sentence is not timed.", source="en")
    for size in sizes:
        catalogue, path = polib.POFile(), out / f"{size}.pot"
        catalogue.extend(distinct_messages(size))
        catalogue.save(str(path))
        wall, cpu = time.perf_counter(), time.process_time()
        models.translate_file(path, out / f"{size}.{{lang}}.po", source="en", targets=targets)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{size:,} strings into {len(targets)} languages: {wall:.1f} s, {cpu:.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m loadtest.documents", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--translator", action="append", help="a folder or a name; repeatable")
    parser.add_argument("--targets", nargs="+", default=["de", "fr", "cs"])
    parser.add_argument(
        "--trained-on",
        type=Path,
        nargs="+",
        default=[],
        help="TSV with English first: its strings are left out of chrF",
    )
    parser.add_argument("--readmes", type=int, help="a sample of this many, and not all")
    parser.add_argument("--strings", type=int, nargs="+", default=[1_000, 10_000], help="to time")
    parser.add_argument("--out", type=Path, help="a folder for the translations")
    options = parser.parse_args()
    out = options.out or Path(mkdtemp(prefix="twinserve-documents-"))
    out.mkdir(parents=True, exist_ok=True)
    print(f"The translations go to {out}.")
    models, broken = Twinserve(translator=options.translator), 0
    if "catalogues" in options.parts:
        broken += check_catalogues(models, options.targets, out, options.trained_on)
    if "readmes" in options.parts:
        broken += check_readmes(models, options.targets, out, options.readmes)
    if "speed" in options.parts:
        time_catalogues(models, options.targets, out, options.strings)
    sys.exit(bool(broken))


if __name__ == "__main__":
    main()
