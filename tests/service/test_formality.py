"""Formality, interface strings and counts with the bundled weights, through each interface."""

import json
from pathlib import Path

import pytest

from service.harness import error_of, succeed
from service.test_translate_file import upload
from service.test_updates import UPDATE, write
from twinserve import InputError, Twinserve

FORMAT_1 = Path(__file__).parents[1] / "checkpoints/format-1/translator"
ASKED = "Do you have a dog?"
OPENINGS = {
    "formal": {"de": "Haben Sie", "fr": "Avez-vous", "cs": "Máte"},
    "informal": {"de": "Hast du", "fr": "As-tu", "cs": "Máš"},
}


@pytest.mark.parametrize("formality", OPENINGS)
def test_every_target_has_the_form_that_is_asked_for(client, formality):
    [result] = succeed(client, "/translate", text=ASKED, source="en", formality=formality)[
        "results"
    ]
    for language, opening in OPENINGS[formality].items():
        assert result["translations"][language]["text"].startswith(opening)


def test_the_phrasebook_gives_way_to_the_other_form(library):
    result = library.translate("Please try again.", targets=["de-CH", "fr"], formality="informal")
    assert "Sie" not in result.translations["de"].text
    assert "euillez" not in result.translations["fr"].text


def test_english_needs_no_choice_and_a_misspelt_form_is_named(client, library):
    result = library.translate("Haben Sie einen Hund?", targets=["en", "fr"], formality="informal")
    assert "you" in result.translations["en"].text
    response = client.post("/translate", json={"text": ASKED, "formality": "casual"})
    assert error_of(response, 422)["param"] == "formality"


def test_a_checkpoint_says_which_tags_it_knows_and_refuses_the_others(client, tmp_path):
    [translator] = client.get("/models").json()["translation"]["translators"]
    assert translator["formality"] == ["de", "fr", "cs"]
    (tmp_path / "en.json").write_text(json.dumps({"a": ASKED}))
    with pytest.raises(InputError, match="does not support formality in de"):
        Twinserve(translator=FORMAT_1, device="cpu").translate_file(
            tmp_path / "en.json", tmp_path / "{lang}.json", targets=["de"], formality="informal"
        )
    assert not (tmp_path / "de.json").exists()


def test_an_upload_takes_the_form_and_a_catalogue_is_otherwise_formal(client):
    strings = json.dumps({"a": ASKED})
    assert upload(client, text=strings, formality="informal").json()["a"].startswith("Hast du")
    assert upload(client, text=strings, target="cs").json()["a"].startswith("Máte")


@pytest.mark.parametrize(
    ("flags", "opening"), [((), "Hast du"), (("--formality", "formal"), "Haben Sie")]
)
def test_an_update_follows_the_files_own_translations_unless_told_otherwise(run, flags, opening):
    english = {"a": "Your files", "b": "You are done."}
    write(
        {
            "en.json": english | {"c": ASKED},
            "de.json": {"a": "Deine Dateien", "b": "Du bist fertig."},
        }
    )
    run(*UPDATE, *flags)
    assert json.loads(Path("de.json").read_text())["c"].startswith(opening)


def test_an_update_keeps_to_the_form_of_its_earlier_drafts(run):
    write({"en.json": {"a": "You have a cat."}})
    run(*UPDATE, "-s", "en", "--formality", "informal")
    write({"en.json": {"a": "You have a cat.", "b": ASKED}})
    run(*UPDATE)
    assert json.loads(Path("de.json").read_text())["b"].startswith("Hast du")


def test_a_new_file_follows_its_folder_and_the_other_form_is_reported(run):
    write({"en/a.json": {"a": ASKED}, "en/b.json": {"b": "Your files"}})
    write({"de/b.json": {"b": "Deine Dateien"}})
    update = "translate", "en/", "-s", "en", "-t", "de", "-o", "{lang}/", "--update"
    run(*update)
    assert json.loads(Path("de/a.json").read_text())["a"].startswith("Hast du")
    assert run(*update, "--formality", "formal").stderr.count("it is not formal") == 2


def test_an_apps_string_is_a_label_and_not_an_order(library):
    label = library.translate("Open a new window", source="en", targets=["de"], interface=True)
    assert label.translations["de"].text.endswith("Fenster öffnen")


@pytest.mark.parametrize(
    ("english", "czech"),
    [
        ("1 car", "1 auto"),
        ("2 cars", "2 auta"),
        pytest.param("7 cars", "7 aut", marks=pytest.mark.xfail(reason="it writes `7 auta`")),
        ("2 files", "2 soubory"),
        ("7 files", "7 souborů"),
    ],
)
def test_a_czech_noun_agrees_with_its_figure(library, english, czech):
    result = library.translate(f"I have {english}.", source="en")
    assert result.translations["cs"].text == f"Mám {czech}."
