"""Spanish, Polish and Japanese have a data file each, and no line of Python."""

import re
from dataclasses import fields

import pytest

from stand_in_network import StandIn
from twinserve_models.translation.languages.language import FOLDER, NOTHING, Language, language
from twinserve_models.translation.rules.order import RULES
from twinserve_models.translation.sentences.splitting import Document


def network(write=str):
    return StandIn(write, hides_figures=True, reads_plain_spelling=True, rules=set(RULES))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.toml")), ids=lambda path: path.stem)
def test_each_file_loads_and_its_patterns_compile(path):
    own = language(path.stem)
    assert (own.locale is None) == (path.stem == "defaults")
    for field in fields(Language):
        if field.default == NOTHING:
            assert not re.fullmatch(getattr(own, field.name), "")


def test_a_language_with_no_file_has_cldrs_marks_and_separators():
    stand_in = StandIn(pairs={"en": ["hu"]}, hides_figures=True, reads_plain_spelling=True)
    assert stand_in.translate('Pay "1,250.5" now', target="hu").text == "Pay „1\u00a0250,5” now"


@pytest.mark.parametrize(
    ("tag", "gap", "sentences"),
    [
        ("es", " ", ["La Sra. Díaz lee la pág. 3.", "¿Dónde está?", "¡Aquí!"]),
        ("pl", " ", ["Mieszka przy ul. Długiej na 3. Piętrze.", "Ma np. Psa."]),
        ("ja", "", ["今日は晴れです。", "明日は3.5度ですか？", "はい。"]),
    ],
)
def test_sentences(tag, gap, sentences):
    assert [each.text for each in Document(gap.join(sentences), tag).sentences] == sentences


@pytest.mark.parametrize(
    ("source", "text", "target", "expected"),
    [
        ("en", 'Is it "red"? It is.', "es", "¿Is it «red»? It is."),
        ("en", 'Is it "red"? It is.', "pl", "Is it „red”? It is."),
        ("en", 'Is it "red"? It is.', "ja", "Is it 「red」？It is。"),
        ("es", "¿Es «rojo»? Sí.", "en", "Es “rojo”? Sí."),
        ("ja", "それは「赤」ですか？はい。", "en", "それは“赤”ですか? はい."),
        (
            "en",
            "Pay 12,500.75 at 7 pm in version 2.1",
            "es",
            "Pay 12.500,75 at 19:00 in version 2.1",
        ),
        ("en", "Pay 12,500.75 on the 3rd day", "pl", "Pay 12\u00a0500,75 on the 3. day"),
        ("en", "Pay 3 billion", "pl", "Pay 3 miliardy"),
        ("pl", "Masz 12 500,75 zł", "ja", "Masz 12,500.75 zł"),
        ("ja", "値段は12,500.75円です", "es", "値段は12.500,75円です"),
    ],
)
def test_quotes_marks_and_numbers(source, text, target, expected):
    assert network().translate(text, source, target).text == expected


@pytest.mark.parametrize(
    ("target", "categories"),
    [("es", "one many other"), ("pl", "one few many other"), ("ja", "other")],
)
def test_plurals(target, categories):
    message = "{n, plural, one {# file} other {# files}}"
    written = network().translate(message, target=target, format="icu").text
    assert re.findall(r"(\w+) \{#", written) == categories.split()
