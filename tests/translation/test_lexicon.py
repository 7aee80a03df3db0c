import json
from string import ascii_lowercase

import pytest

from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.protector import Protector
from twinserve_models.translation.sentences.splitting import Document
from twinserve_models.translation.traits import Traits

FILLER = {"filler": 5_000_000}
LEXICON = Lexicon(
    {
        "en": FILLER
        | {"Sarkozy": 31, "Germany": 400, "Monday": 300, "Berlin": 320, "Tom": 9000}
        | {"Brown": 200, "brown": 300, "Hey": 90, "hey": 9, "EU": 500, "US": 450, "us": 1000}
        | {"Bank": 110, "bank": 250, "President": 460, "York": 3900, "New": 9000, "new": 26000}
        | {"Mr": 900, "Mrs": 300},
        "de": FILLER
        | {"Sarkozy": 28, "Deutschland": 400, "Montag": 300, "Berlin": 210, "Tom": 9000}
        | {"Brown": 160, "Hey": 80, "hey": 9, "Dachrinne": 2, "EU": 430}
        | {"Bank": 25, "President": 12, "York": 3400, "New": 5000},
        "cs": {"výplň": 900_000, "Berlín": 40, "York": 260},
    }
)


@pytest.mark.parametrize(
    ("language", "word", "is_carried"),
    [
        ("en", "Sarkozy", True),
        ("de", "Sarkozy", True),
        ("en", "Okonkwo", True),  # never seen
        ("en", "Germany", False),
        ("en", "Monday", False),
        ("en", "Berlin", False),  # Czech spells it otherwise
        ("en", "Tom", False),  # the network knows it, with its Czech endings
        ("en", "Hey", False),
        ("de", "Dachrinne", False),
    ],
)
def test_names_that_the_languages_spell_alike_are_carried_over(language, word, is_carried):
    assert LEXICON.is_carried_over(language, word) == is_carried


def test_a_name_that_is_also_a_word_needs_a_capital_that_tells():
    assert not LEXICON.is_carried_over("en", "Brown")
    assert LEXICON.is_carried_over("en", "Brown", capital_tells=True)


def test_a_name_is_expected_in_the_languages_that_keep_it():
    assert LEXICON.keeping("en", "EU") == {"de"}
    assert LEXICON.keeping("en", "Germany") == LEXICON.keeping("en", "Brown") == set()


def protect(text):
    return Protector(
        Traits(lexicon=LEXICON), lambda text: set(text.lower()) <= {*ascii_lowercase, *"-."}, "en"
    ).protect(Document(text, "en").sentences[0])


@pytest.mark.parametrize(
    ("text", "hidden"), [("Mrs Monday", ["Monday"]), ("Mr. Bank", ["Bank"]), ("Mr President", [])]
)
def test_after_mr_or_mrs_any_word_but_an_office_is_a_name(text, hidden):
    assert [each.text for each in protect(f"filler {text}").hidden.values()] == hidden


def test_an_abbreviation_that_training_has_seen_keeps_its_capitals():
    protector = Protector(Traits(lexicon=LEXICON), bool, "en")
    assert protector.ordinary_case("the US is BROWN", recase=False) == "The US is brown"


def test_counts_survive_json_in_both_formats():
    assert Lexicon.from_json(json.loads(json.dumps(LEXICON.to_json()))).counts == LEXICON.counts
    format_1 = {"en": {"1": "cat Dog", "12": "the"}, "cs": {}}
    assert Lexicon.from_json(format_1).counts == {"en": {"cat": 1, "Dog": 1, "the": 12}, "cs": {}}
    assert Lexicon.from_json(Lexicon({"cs": {}}).to_json()).counts == {"cs": {}}


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("filler Sarkozy Bank", "Sarkozy Bank"),
        ("filler President Sarkozy", "Sarkozy"),
        ("Bank Sarkozy filler", "Sarkozy"),  # an opening capital tells nothing
    ],
)
def test_a_word_that_translators_leave_joins_the_name_beside_it(text, hidden):
    assert [each.text for each in protect(text).hidden.values()] == [hidden]
