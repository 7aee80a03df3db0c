from importlib.resources import files

import pytest

from twinserve_models.translation.requests import TranslationRequest
from twinserve_models.translation.sentences.spelling import plain_spelling


@pytest.mark.parametrize(
    ("text", "source", "target", "expected"),
    [
        ("Thank you!", "en", "fr", "Merci !"),
        ("Yes, please.", "en", "de", "Ja, bitte."),
        ("Hi Okonkwo,", "en", "de", "Hallo Okonkwo,"),
        ("Good morning, {name}!", "en", "cs", "Dobré ráno, {name}!"),
        ("“Merry Christmas”", "en", "de", "„Frohe Weihnachten“"),
        ("<b>Save as…</b>", "en", "de", "<b>Speichern unter…</b>"),
        ("LOGOUT", "auto", "cs", "ODHLÁSIT SE"),
        ("Passwort:", "de", "fr", "Mot de passe :"),
        ("Ne, děkuji.", "cs", "en", "No thanks."),
        ("Dear John Okonkwo,", "en", "fr", "Bonjour John Okonkwo,"),
        ("Dear Mrs. {name},", "en", "de", "Sehr geehrte Frau {name},"),
        ("Dear Dr. Smith,", "en", "de", "Guten Tag, Dr. Smith,"),
        ("Vážený pane Nováku,", "cs", "en", "Dear Mr. Novák,"),
        ("Milá Anno,", "cs", "en", "Dear Anna,"),
        ("Best regards, Tom", "en", "cs", "S pozdravem, Tom"),
        ("All rights reserved.", "en", "fr", "Tous droits réservés."),
    ],
)
def test_greetings_and_labels_need_no_network(translator, text, source, target, expected):
    [result] = translator.translate([TranslationRequest(text, source=source, targets=[target])])
    assert (result.translations[target].text, result.rounds, result.warnings) == (expected, 1, [])


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Help!", {}),
        ("No 7", {}),
        ("Dear", {}),
        ("Dear old town,", {}),
        ("Save {name}", {}),
        ("Thanks, the dog is here.", {}),
        ("Save", {"glossary": {"de": {"save": "Sichern"}}}),
        ("Save", {"known": {"fr": "Sauver"}}),
        ("Save", {"partial": {"de": "Retten"}}),
        ("Save", {"decoding": "sample"}),
    ],
)
def test_the_network_writes_where_there_is_more_to_go_by(translator, text, fields):
    request = TranslationRequest(text, source="en", targets=["de"], **fields)
    assert translator.prepare_translation(request).tasks


def test_a_known_translation_may_confirm_a_label(translate):
    assert translate("Save", targets=["de"], known={"fr": "Enregistrer"})["de"] == "Speichern"


@pytest.mark.parametrize("name", ["greetings", "labels"])
def test_every_wording_is_found(translator, name):
    table = files("twinserve_models.translation.rules") / "phrases" / f"{name}.tsv"
    header, *rows = (line.split("\t") for line in table.read_text("utf-8").splitlines())
    for row in rows:
        for source, cell in zip(header, row, strict=True):
            assert cell == plain_spelling(cell)
            for wording in cell.split("|"):
                request = TranslationRequest(wording[0].upper() + wording[1:], source=source)
                assert not translator.prepare_translation(request).tasks, wording
