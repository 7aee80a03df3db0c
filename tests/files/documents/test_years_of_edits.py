"""Developers edit a source, translators its output, and updates run in between."""

import os
import random
import re
from itertools import count

import pytest

from files.documents.layouts import LAYOUTS, Item, keyed_xliff
from files.documents.stand_in import run, shout
from twinserve_models.files.documents.updates.record import parse_record

SEEDS = range(int(os.environ.get("TWINSERVE_TEST_SEEDS", "8")))


class Project:
    """`wordings` has, by key, what a person has written for the item's text as it now is."""

    def __init__(self, layout, seed):
        self.layout, self.random, self.numbers = layout, random.Random(seed), count(1)
        self.items = [self.item() for _ in range(5)]
        self.output = self.record = None
        self.edits, self.wordings, self.shown = set(), {}, {}
        self.update()

    def words(self):
        word = lambda: "".join(self.random.choices("abcdefghiklmnoprstuvwz", k=6))  # noqa: E731
        return " ".join(word() for _ in range(self.random.randint(2, 6))).capitalize() + "."

    def item(self):
        number = next(self.numbers)
        return Item(f"k{number}", self.words(), self.random.randrange(3), number)

    def place(self):
        return self.random.randrange(len(self.items) + 1)

    def insert(self):
        self.items.insert(self.place(), self.item())

    def delete(self):
        if len(self.items) > 2:
            self.items.remove(self.random.choice(self.items))

    def move(self):
        self.items.remove(item := self.random.choice(self.items))
        self.items.insert(self.place(), item)

    def rename(self):
        item = self.random.choice(self.items)
        item.key, item.section = f"k{next(self.numbers)}", self.random.randrange(3)

    def reword_source(self):
        item = self.random.choice(self.items)
        item.text = self.random.choice([self.words(), f"{item.text[:-1]} now."])

    def reword(self):
        text, old = self.random.choice(list(self.shown.items()))
        new = self.random.choice([self.words(), f"{old[:-1]} {self.words()}"])
        self.output = self.output.replace(self.spelt(old), new)
        self.edits = self.edits - {old} | {new}
        self.wordings[text] = self.shown[text] = new

    def spelt(self, wording):
        """PO may have wrapped it."""
        return re.search(wording.replace(" ", r' (?:"\n")?'), self.output)[0]

    def comment(self):
        wording, comment = self.random.choice(list(self.shown.values())), self.words()
        if self.layout.name == "a.po":
            start = self.output.rfind("\n\n", 0, self.output.index(self.spelt(wording))) + 2
            self.output = f"{self.output[:start]}# {comment}\n{self.output[start:]}"
        elif self.layout.name in ("a.srt", "a.vtt"):
            comment = f":04{self.output[self.output.index(' -->') - 4]}{next(self.numbers):03}"
            cue = re.search(rf"(:0[34].\d+)\n{wording}", self.output)
            self.edits.discard(cue[1])
            self.output = self.output.replace(cue[0], f"{comment}\n{wording}")
        else:
            line = re.search(f".*{wording}.*", self.output)[0]
            if not (new := self.layout.comment and self.layout.comment(line, comment)):
                return
            self.output = self.output.replace(line, new)
        self.edits.add(comment)

    def update(self):
        before = self.output
        self.output, self.record, _, self.findings = self.updated()
        again = self.updated()[:3]
        assert again == (self.output, self.record, []), "a second update changes nothing"
        retired = "\n".join(each.translation for each in parse_record(self.record, "").retired)
        everything = self.output.replace('"\n#~ "', "").replace('"\n"', "") + retired
        assert [edit for edit in self.edits if edit not in everything] == [], before

        found = self.layout.read(self.output)
        assert len(found) == len(self.items)
        if isinstance(found, dict):
            found = [found[i.text if self.layout.name == "a.po" else i.key] for i in self.items]
        self.shown = dict(zip((item.text for item in self.items), found, strict=True))
        for text, wording in self.shown.items():
            if text in self.wordings:
                assert wording == self.wordings[text]
            elif wording != shout(text):  # a person's, whose source has changed
                assert wording in self.edits
                assert self.is_pointed_out(wording)
                self.wordings[text] = wording

    def is_pointed_out(self, wording):
        is_reported = any("changed along with its source" in f.message for f in self.findings)
        if not self.layout.is_bilingual or (is_reported and self.layout.write is keyed_xliff):
            return is_reported
        entry = re.split("\n\n|<segment|<trans-unit", self.output.split(self.spelt(wording))[0])[-1]
        return bool(re.search(r'fuzzy\n#\| msgid|"needs-review-translation"|"initial"', entry))

    def updated(self):
        is_first = self.output is None
        output, questions = run(
            self.layout.name,
            self.layout.write(self.items),
            earlier={} if is_first else {"de": self.output},
            records={} if is_first else {"de": parse_record(self.record, "")},
        )
        return output.text, output.record.spell().decode(), questions, output.findings


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", LAYOUTS)
def test_no_edit_is_lost_and_each_translation_stays_with_its_source(format, seed):
    project = Project(LAYOUTS[format], seed)
    developers = [project.insert, project.delete, project.move, project.rename]
    developers += [project.insert, project.reword_source]
    for _ in range(12):
        for edits in ([project.reword, project.reword, project.comment], developers):
            for edit in project.random.choices(edits, k=project.random.randrange(4)):
                edit()
        project.update()
