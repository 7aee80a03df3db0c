"""Xcode's string catalogs."""

import json

import pytest

from files.documents.stand_in import shout, slotted, spelt
from twinserve_models.errors import DataError
from twinserve_models.files.documents.batch import Answer, Batch
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.documents.updates.record import Record
from twinserve_models.files.documents.updates.report import faults_of
from twinserve_models.files.documents.updates.update import Earlier, Update


def string(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def varied(kind, **cases):
    return {"variations": {kind: {name: string(value) for name, value in sorted(cases.items())}}}


def as_xcode_saves(strings):
    catalog = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(catalog, indent=2, separators=(",", " : "), ensure_ascii=False)


class Catalog:
    def __init__(self, **languages):
        self.strings, self.records = {"key": {"localizations": languages}}, {}

    def __getitem__(self, language):
        return self.strings["key"]["localizations"].get(language)

    def edit(self, **languages):
        self.strings["key"]["localizations"] |= languages
        return self

    def planned(self, languages):
        document = open_document(as_xcode_saves(self.strings).encode(), "a.xcstrings").document
        earlier = {t: Earlier(document.part(t), self.records.get(t, Record())) for t in languages}
        return document, [Update(document, *each) for each in earlier.items()]

    def update(self, *languages, translate=shout, confidence=1):
        document, updates = self.planned(languages)
        batch = Batch(document, "en", updates)
        answers = {
            q: Answer(slotted(translate(spelt(q.text)), q.text), confidence)
            for q in batch.questions
        }
        outputs = {language: batch.write(language, answers) for language in languages}
        self.records |= {language: output.record for language, output in outputs.items()}
        text = document.merged({language: output.text for language, output in outputs.items()})
        self.strings = json.loads(text)["strings"]
        assert text == as_xcode_saves(self.strings)
        return self

    def faults(self, language):
        return [(each.kind, each.message) for each in faults_of(self.planned([language])[1][0])]


def test_languages_are_put_in_where_xcode_would():
    catalog = Catalog(en=string("dog", "new"), es=string("perro")).update("fr", "de_CH")
    assert list(catalog.strings["key"]["localizations"].items()) == [
        ("de-CH", string("DOG")),
        ("en", string("dog", "new")),
        ("es", string("perro")),
        ("fr", string("DOG")),
    ]


def test_a_key_with_no_string_is_one_unless_it_is_stale_or_not_to_be_translated():
    catalog = Catalog()
    kept = {"": {}, "old": {"extractionState": "stale"}, "Walkies": {"shouldTranslate": False}}
    catalog.strings = {"Hi, %@": {"comment": "A greeting"}, **kept}
    assert catalog.update("de").strings == {
        "Hi, %@": {"comment": "A greeting", "localizations": {"de": string("HI, %@")}},
        **kept,
    }
    assert catalog.faults("de") == []


def test_a_plural_gets_the_targets_forms():
    catalog = Catalog(en=varied("plural", zero="No dog", one="%lld dog", other="%lld dogs"))
    plural = dict.fromkeys(["few", "many", "other"], "%lld DOGS")
    assert catalog.update("cs")["cs"] == varied("plural", zero="NO DOG", one="%lld DOG", **plural)
    assert catalog.faults("cs") == []


def test_substitutions_and_devices_keep_their_shape():
    def sample(change):
        dogs = varied("plural", one=f"%arg {change('dog')}", other=f"%arg {change('dogs')}")
        device = varied(
            "device", mac=f"%@ {change('clicks')} %#@dogs@", other=f"{change('Tap')} %2$#@dogs@"
        )
        return {
            "substitutions": {"dogs": {"argNum": 2, "formatSpecifier": "lld", **dogs}},
            **device,
        }

    catalog = Catalog(en=sample(str)).update("de")
    assert (catalog["de"], catalog.faults("de")) == (sample(str.upper), [])


def test_a_doubtful_string_needs_review_and_a_broken_one_is_left_out():
    assert Catalog(en=string("a")).update("de", confidence=0.1)["de"] == string("A", "needs_review")
    assert Catalog(en=string("Hi %@")).update("de", translate=lambda _: "Hallo")["de"] is None


@pytest.mark.parametrize("state", ["translated", "needs_review"])  # by hand, or in Xcode
def test_a_changed_source_renews_a_draft_and_marks_a_persons_translation(state):
    catalog = Catalog(en=string("dog"), fr=string("chien")).update("de", "fr")
    catalog.edit(en=string("cat"), de=string("DOG", state), fr=string("chien", state))
    assert catalog.faults("de") == [("stale", "its source has changed")]
    catalog.update("de", "fr")
    assert (catalog["de"], catalog["fr"]) == (string("CAT"), string("chien", "needs_review"))
    assert catalog.faults("fr") == [("stale", "it is marked for review")]
    assert catalog.edit(fr=string("chat")).update("fr").faults("fr") == []


@pytest.mark.parametrize(
    ("czech", "faults"),
    [
        (varied("plural", one="Pes", few="%lld psi", other="%lld psů"), []),
        (varied("plural", one="Pes", other="%lld psů"), ['it lacks the plural form "few"']),
        (varied("plural", other="Psi: %lld"), []),
        (string("Psi"), ["it lacks %lld"]),
        (string("Dogs: %lld", "new"), ["it is not translated"]),
    ],
)
def test_a_check_lets_each_language_vary_in_its_own_way(czech, faults):
    catalog = Catalog(en=string("Dogs: %lld"), cs=czech)
    assert [message for _, message in catalog.faults("cs")] == faults


def test_no_singular_is_asked_for_where_the_source_has_none():
    czech = varied("plural", few="%lld psi", other="%lld psů")
    assert Catalog(en=varied("plural", other="%lld dogs"), cs=czech).faults("cs") == []


def test_a_translation_may_show_an_argument_that_only_its_key_has():
    catalog = Catalog(en=string("starred"), de=varied("plural", one="Stern", other="%lld Sterne"))
    assert catalog.faults("de") == [("broken", "it has %lld, which its source lacks")]
    catalog.strings = {"starred %lld": catalog.strings["key"]}
    assert catalog.faults("de") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"strings": {}}', 'needs "sourceLanguage" and "strings"'),
        (as_xcode_saves({"a": []}), "line 4: this is not a string"),
        (as_xcode_saves({"a": {"localizations": {"en": string(1)}}}), "line 4: its en is not"),
        ("[" * 100_000, "nested more than 64"),
    ],
    ids=range(4),
)
def test_a_bad_catalog_is_refused_with_its_line(text, message):
    with pytest.raises(DataError, match=message):
        open_document(text.encode(), "a.xcstrings")
