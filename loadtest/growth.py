"""What ten times the file costs, for each format of document and in awkward shapes.

Each file is translated by a stand-in, and then updated to a source with one more entry. Exits
with 1 if the time or the memory grows more than twelvefold.
"""

import argparse
import fnmatch
import gc
import io
import json
import multiprocessing
import resource
import sys
import time
import zipfile
from collections.abc import Callable, Iterator

from twinserve_models.errors import DataError
from twinserve_models.files.documents.batch import Answer, Batch
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.documents.updates.update import Earlier, Update

MOST_GROWTH = 12
LEAST_SECONDS, LEAST_MIB = 0.02, 2.0  # anything less is noise
SCHEMAS = "http://schemas.openxmlformats.org"
RELATED = f"{SCHEMAS}/officeDocument/2006/relationships"
CUE = "{0:02}:{1:02}:{2:02},000 --> {0:02}:{1:02}:{2:02},900\n{3}\n\n"
UNIT = '<trans-unit id="{0}"><source>{1}</source></trans-unit>\n'
RUN = '<w:r><w:t xml:space="preserve">{1} </w:t></w:r>'
FIELD = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'
PARAGRAPH = f"<w:p>{RUN}</w:p>"
CELL = '<c t="inlineStr"><is><t>{1}</t></is></c>'


def texts(count: int) -> Iterator[str]:
    return (f"The dog number {number} runs." for number in range(count))


def each(pattern: str, count: int) -> str:
    """In `pattern`, {0} is a number and {1} a sentence."""
    return "".join(pattern.format(*pair) for pair in enumerate(texts(count)))


def keyed(count: int) -> dict[str, str]:
    return {f"k{number}": text for number, text in enumerate(texts(count))}


def cues(words: Iterator[str]) -> str:
    return "".join(CUE.format(n // 3600, n // 60 % 60, n % 60, w) for n, w in enumerate(words))


def xliff(body: str) -> str:
    file = f'<file original="a" source-language="en"><body>{body}</body></file>'
    return f'<xliff version="1.2">{file}</xliff>'


def archive(main: str, kind: str, other: str) -> bytes:
    """A main part, and one that it refers to."""
    leads = '<Relationships><Relationship Id="a" Type="{}/{}" Target="{}"/></Relationships>'
    parts = {"[Content_Types].xml": "<Types/>", "main.xml": main, "other.xml": other}
    parts["_rels/.rels"] = leads.format(RELATED, "officeDocument", "main.xml")
    parts["_rels/main.xml.rels"] = leads.format(RELATED, kind, "other.xml")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as packed:
        for name, text in parts.items():
            packed.writestr(name, text)
    return content.getvalue()


def word(body: str, notes: str = "") -> bytes:
    prefix = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"'
    main = f"<w:document {prefix}><w:body>{body}</w:body></w:document>"
    return archive(main, "footnotes", f"<w:footnotes {prefix}>{notes}</w:footnotes>")


def workbook(rows: str) -> bytes:
    prefixes = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATED}"'
    main = f'<workbook {prefixes}><sheets><sheet name="A" r:id="a"/></sheets></workbook>'
    sheet = f"<worksheet {prefixes}><sheetData>{rows}</sheetData></worksheet>"
    return archive(main, "worksheet", sheet)


def string_catalog(count: int) -> str:
    strings = {text: {} for text in texts(count)}
    return json.dumps({"sourceLanguage": "en", "strings": strings, "version": "1.0"}, indent=2)


SHAPES: dict[str, Callable[[int], str | bytes]] = {
    "messages.po": lambda n: each('msgid "{1}"\nmsgstr ""\n\n', n),
    "one-long-message.po": lambda n: 'msgid ""\n' + each('"{1}\\n"\n', n) + 'msgstr ""\n',
    "comments.po": lambda n: each("# {1}\n", 5 * n) + 'msgid "Dog"\nmsgstr ""\n',
    "keys.json": lambda n: json.dumps(keyed(n), indent=2),
    "list-of-the-same.json": lambda n: json.dumps(["The dog runs."] * n),
    "long-key.json": lambda n: json.dumps({"k" * 10 * n: keyed(n)}),
    "one-long-string.json": lambda n: json.dumps([" ".join(texts(n))]),
    "placeholders.json": lambda n: json.dumps([each("Dog {{a{0}}} ", n)]),
    "plurals.json": lambda n: "{" + each('"k{0}_one":"{1}","k{0}_other":"{1}",', n) + '"z":1}',
    "keys.yml": lambda n: each("k{0}: {1}\n", n),
    "comments.yml": lambda n: "a: Dog\n" + each("# {1}\n", 5 * n) + "b: Cat\n",
    "one-line.yml": lambda n: json.dumps(keyed(n)),
    "units.xlf": lambda n: xliff(each(UNIT, n)),
    "long-id.xlf": lambda n: xliff(f'<group id="{"g" * 50 * n}">{each(UNIT, n)}</group>'),
    "codes.xlf": lambda n: xliff(UNIT.format(0, each('{1} <x id="{0}"/>', n))),
    "strings.xml": lambda n: "<resources>{}</resources>".format(
        each('<string name="k{0}">{1}</string>\n', n)
    ),
    "array.xml": lambda n: '<resources><string-array name="a">{}</string-array></resources>'.format(
        each("<item>{1}</item>", n)
    ),
    "keys.strings": lambda n: each('/* A note. */\n"k{0}" = "{1}";\n', n),
    "keys.xcstrings": string_catalog,
    "keys.properties": lambda n: each("k{0}={1}\n", n),
    "one-long-value.properties": lambda n: "k=" + each("{1} \\\n  ", n) + "End",
    "keys.resx": lambda n: "<root>{}</root>".format(
        each('<data name="k{0}"><value>{1}</value></data>\n', n)
    ),
    "paragraphs.md": lambda n: each("{1}\n\n", n),
    "same-headings.md": lambda n: "# Dog\n\n" * n,
    "table.md": lambda n: "| a | b |\n| - | - |\n" + each("| {1} | {0} |\n", n),
    "open-formulas.md": lambda n: "$$ a\n\n" * n,
    "components.mdx": lambda n: each("<Note n={{{0}}}>\n{1}\n</Note>\n\n", n),
    "paragraphs.html": lambda n: each("<p>{1}</p>\n", n),
    "one-paragraph.html": lambda n: each("<b>{1}</b> ", n),
    "cues.srt": lambda n: cues(texts(n)),
    "one-sentence.srt": lambda n: cues(text[:-1].lower() for text in texts(n)),
    "cues.vtt": lambda n: "WEBVTT\n\n" + cues(texts(n)).replace(",", "."),
    "lines.txt": lambda n: each("{1}\n", n),
    "paragraphs.docx": lambda n: word(each(PARAGRAPH, n)),
    "table.docx": lambda n: word(
        f"<w:tbl>{each(f'<w:tr><w:tc>{PARAGRAPH}</w:tc></w:tr>', n)}</w:tbl>"
    ),
    "one-paragraph.docx": lambda n: word(
        "<w:p>{}</w:p>".format(each(RUN + "<w:r><w:rPr><w:b/></w:rPr><w:t>a</w:t></w:r>", n // 2))
    ),
    "fields.docx": lambda n: word(
        f"<w:p>{each(FIELD.format('begin') + RUN + FIELD.format('end') + RUN, n // 2)}</w:p>"
    ),
    "notes.docx": lambda n: word(
        each(f'<w:p>{RUN}<w:r><w:footnoteReference w:id="{{0}}"/></w:r></w:p>', n),
        each(f'<w:footnote w:id="{{0}}">{PARAGRAPH}</w:footnote>', n),
    ),
    "rows.xlsx": lambda n: workbook(each(f"<row>{CELL}<c><v>{{0}}</v></c></row>", n)),
    "one-row-of-the-same.xlsx": lambda n: workbook(f"<row>{CELL.format(0, 'Dog') * n}</row>"),
}


def translate_and_update(name: str, sources: list[bytes]) -> None:
    content, record = b"", None
    for source in sources:
        saved = open_document(source, name, "utf-8")
        old = open_document(content, name, "utf-8", saved.document) if record else None
        update = Update(saved.document, "de", old and record and Earlier(old.document, record))
        batch = Batch(saved.document, "en", [update])
        answers = {each: Answer(each.text.replace("dog", "Hund")) for each in batch.questions}
        output = batch.write("de", answers)
        content, record = (
            old.edited(output.text) if old else saved.encode(output.text),
            output.record,
        )


def cost(name: str, count: int) -> tuple[float, float]:
    """Seconds of CPU, and the MiB by which the process grows."""
    shapes = (SHAPES[name](each) for each in (2, 3, count, count + 1))
    sources = [shape.encode() if isinstance(shape, str) else shape for shape in shapes]
    translate_and_update(name, sources[:2])  # so that all is imported
    gc.freeze()
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    translate_and_update(name, sources[2:])
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.process_time() - start, grown / 1024


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m loadtest.growth", description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["*"], help="patterns, such as '*.json'")
    parser.add_argument("--entries", type=int, default=500, help="of the smaller file")
    options, failures = parser.parse_args(), 0
    names = [name for pattern in options.shapes for name in fnmatch.filter(SHAPES, pattern)]
    print("| shape | seconds | tenfold | growth | MiB | tenfold | growth |")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name in names:
            try:
                small, large = (pool.apply(cost, (name, n * options.entries)) for n in (1, 10))
            except DataError as error:
                print(f"| {name} | refused: {error} |", flush=True)
                continue
            cells = []
            for before, after, least in zip(small, large, (LEAST_SECONDS, LEAST_MIB), strict=True):
                growth = after / max(before, least)
                failures += growth > MOST_GROWTH
                cells += [
                    f"{before:.2f}",
                    f"{after:.2f}",
                    f"{growth:.1f}" + " !" * (growth > MOST_GROWTH),
                ]
            print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
