"""In sites/, prose is in «guillemets», and what a translation gains is in ⟦brackets⟧."""

import re
from pathlib import Path

from files.documents.stand_in import shout, slotted, spelt
from twinserve_models.files.documents.batch import Answer, Batch
from twinserve_models.files.documents.formats import PROSE_SUFFIXES, read_document
from twinserve_models.files.documents.markup.sites import place_in_site

SITES = Path(__file__).with_name("sites")
PAGES = sorted(str(p.relative_to(SITES)) for p in SITES.rglob("*") if p.suffix in PROSE_SUFFIXES)


def source_of(marked):
    return re.sub("[«»]|⟦.*?⟧", "", marked)


def with_words(marked, change):
    return re.sub("«(.*?)»", lambda prose: change(prose[1]), re.sub("[⟦⟧]", "", marked))


def write_sites(folder):
    for path in filter(Path.is_file, SITES.rglob("*")):
        copy = folder / path.relative_to(SITES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(source_of(path.read_text()))


def translated_page(path, translate=shout):
    document = read_document(path).document
    place_in_site(document, path)
    batch = Batch(document, "en", ["de"])
    answers = {q: Answer(slotted(translate(spelt(q.text)), q.text)) for q in batch.questions}
    output = batch.write("de", answers)
    assert output.findings == []
    return output.text
