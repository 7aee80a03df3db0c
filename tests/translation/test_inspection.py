import pytest

from twinserve_models.translation.checks.inspection import Inspector
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.requests import TranslationScoreRequest

ENGLISH = "The old man reads a book in the garden behind the house."
GERMAN = "Der alte Mann liest ein Buch im Garten hinter dem Haus."


@pytest.fixture(scope="module")
def inspect(translator):
    inspector = Inspector(translator.model.lexicon, "de")
    return lambda english, german, **names: inspector.inspect(
        ProtectedSentence(english, "en", {}, names=names), german, 0
    )


@pytest.mark.parametrize(
    ("german", "checks"),
    [
        (GERMAN, []),
        (ENGLISH, ["copy"]),
        (GERMAN.replace("Buch", "knihu"), ["language"]),
        ("Der Mann.", ["dropped"]),
        (f"{GERMAN} {GERMAN}", ["doubled"]),
        (GERMAN.replace("Haus", "Garten"), ["repeated"]),
    ],
)
def test_each_kind_of_failure_is_named(inspect, german, checks):
    assert inspect(ENGLISH, german) == checks


def test_a_word_that_both_languages_have_is_no_copy(inspect):
    assert inspect("Taxi", "Taxi") == []


@pytest.mark.parametrize(
    ("english", "german", "checks"),
    [
        ("He didn't close the door.", "Er hat die Tür geschlossen.", ["dropped"]),
        ("We were unable to pay.", "Wir konnten zahlen.", ["dropped"]),
        ("He didn't close the door.", "Er hat die Tür nicht geschlossen.", []),
        ("That is not possible.", "Das ist unmöglich.", []),
        ("I can't wait.", "Ich kann es kaum erwarten.", []),
        ("No doubt he comes.", "Er kommt sicher.", []),
    ],
)
def test_a_denial_must_come_through_in_some_form(inspect, english, german, checks):
    assert inspect(english, german) == checks


@pytest.mark.parametrize(
    ("english", "german", "checks"),
    [
        ("He comes on Tuesday.", "Er kommt am Donnerstag.", ["dropped"]),
        ("He said so on Monday.", "Er hat es so gesagt.", ["dropped"]),
        ("He comes on Monday night.", "Er kommt am Montagabend.", []),
        ("He reads the Sunday Times every week.", "Er liest jede Woche die Sunday Times.", []),
        ("We start in July.", "Wir beginnen im Juni.", ["dropped"]),
        ("They left the town in May.", "Sie verließen die Stadt.", ["dropped"]),
        ("It was a cold January day.", "Es war ein kalter Januartag.", []),
        ("It was on Oct. 2, 1968.", "Es war am Oc. 2, 1968.", ["dropped"]),
        ("It was on Oct. 2, 1968.", "Es war am 2. Okt. 1968.", []),
        ("May I come in?", "Darf ich hereinkommen?", []),
    ],
)
def test_a_weekday_or_a_month_must_come_through(inspect, english, german, checks):
    assert inspect(english, german) == checks


@pytest.mark.parametrize(
    ("english", "german", "checks"),
    [
        ("He has eleven dogs.", "Er hat acht Hunde.", ["figures"]),
        ("Four versions are there.", "Es gibt Versionen.", ["figures"]),
        ("The child is three years old.", "Das Kind ist dreijährig.", []),
        ("He has twelve dogs.", "Er hat 12 Hunde.", []),
        ("He has twenty-five dogs.", "Er hat fünfundzwanzig Hunde.", []),
        ("He works for Channel Four.", "Er arbeitet für Channel Four.", []),
    ],
)
def test_a_number_in_words_must_come_through(inspect, english, german, checks):
    assert inspect(english, german) == checks


@pytest.mark.parametrize(
    ("english", "german", "checks"),
    [
        ("He lives in Austria.", "Er lebt in Japan.", ["dropped"]),
        ("He loves the wine of Austria.", "Er liebt den österreichischen Wein.", []),
        ("He lives in New Guinea.", "Er lebt in Neuguinea.", []),
        ("There are 3 billion people.", "Es gibt 3 Millionen Menschen.", ["figures"]),
    ],
)
def test_a_country_or_a_scale_must_come_through(inspect, english, german, checks):
    assert inspect(english, german) == checks


def test_a_name_is_missed_only_where_the_target_spells_it_alike(inspect):
    assert inspect("I see China.", "Ich sehe Japan.", China={"de"}) == ["dropped"]
    assert inspect("I see Italy.", "Ich sehe Italien.", Italy={"fr"}) == []


@pytest.mark.parametrize(
    ("english", "german", "checks"),
    [
        (ENGLISH, GERMAN, []),
        (ENGLISH, ENGLISH, ["copy"]),
        ("The dog is black.", "Le chien est noir.", ["language"]),
        ("It costs 50 euros.", "Es kostet 900 Euro.", ["figures"]),
        ("It costs 1,250 euros.", "Es kostet 1.250 Euro.", []),
        ("Eighty percent stayed at home.", "80 Prozent blieben zu Hause.", []),
        ("Eighty percent stayed at home.", "Achtzehn Prozent blieben zu Hause.", ["figures"]),
        ("The eighty year old man sings.", "Der achtzigjährige Mann singt.", []),
    ],
)
def test_a_pair_that_fails_a_check_scores_under_a_fifth(translator, english, german, checks):
    request = TranslationScoreRequest(text=english, source="en", translations={"de": german})
    [scores] = translator.score([request])
    assert scores["de"].failed_checks == checks
    assert (scores["de"].confidence < 0.2) == bool(checks)
