from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.translation.checks.names import as_continuation
from twinserve_models.translation.protection.placeholders import Hidden, ProtectedSentence
from twinserve_models.translation.rules.doubles import without_doubles
from twinserve_models.translation.rules.elision import with_small_words_mended
from twinserve_models.translation.sentences.spelling import Kind, placeholder

NAME = placeholder(Kind.NAME, 0)


@pytest.fixture(scope="module")
def once(translator):
    tools = translator.tools
    return lambda english, german: without_doubles(
        ProtectedSentence(english, "en", {}), german, "de", translator.model.lexicon, tools.likeness
    )


@pytest.mark.parametrize(
    ("english", "written", "mended"),
    [
        ("He came on Monday.", "Er kam am Montag am Montag.", "Er kam am Montag."),
        ("On Monday he came.", "Am Montag, am Montag kam er.", "Am Montag kam er."),
        ("The big house.", "Das große Haus Haus Haus.", "Das große Haus."),
        ("The firm lost.", "Firma firma verlor.", "Firma verlor."),
        ("He came in June.", "Er kam im im Juni.", "Er kam im Juni."),
        ("New tools need new rules.", "Es braucht neue neue Regeln.", "Es braucht neue Regeln."),
        ("Yes, he came.", "Ja,, er kam.", "Ja, er kam."),
    ],
)
def test_what_is_written_twice_in_a_row_comes_once(once, english, written, mended):
    assert once(english, written) == mended


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("It is far far away.", "Es ist weit weit weg."),
        ("When it rains, it rains.", "Wenn es regnet, es regnet."),
        ("The woman who saw the cat.", "Die Frau, die die Katze sah."),
        ("If they will be sold.", "Wenn sie verkauft werden werden."),
        ("Rates of tax and rates of pay.", "Sätze der Sätze der Steuer und Löhne."),
        ("I want to ask questions.", "Ich will Fragen fragen."),
        ("A house and its door.", "Ein Haus Haus-Tür."),
    ],
)
def test_a_double_of_the_source_or_of_grammar_stays(once, english, german):
    assert once(english, german) == german


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["Haus", "Garten", "im", "Haus,", NAME]), max_size=12))
def test_no_word_is_lost_altogether_and_no_placeholder_at_all(once, words):
    mended = once("A house.", " ".join(words))
    before, after = (Counter(text.replace(",", "").split()) for text in (" ".join(words), mended))
    assert after <= before
    assert (set(after), after[NAME]) == (set(before), before[NAME])


@pytest.mark.parametrize(
    ("language", "written", "mended"),
    [
        ("en", "A attempt in a area for an day", "An attempt in an area for a day"),
        ("en", "a European, a user, an hour, an MP, an Xbox, a one-off, if a is", None),
        ("fr", "Le accord que il ne a pas", "L'accord qu'il n'a pas"),
        ("fr", "de le gaz à les pierres de le ours", "du gaz aux pierres de l'ours"),
        ("fr", "pas d'soins", "pas de soins"),
        ("fr", "de le faire, le onze, le héros, de ou vers, fais-le encore, de Le Pen", None),
        ("fr", f"le plan de {NAME}", f"le plan d'{NAME}"),
        ("fr", "Mário de Andrade à N'Djamena", None),
        ("de", "a area de le gaz", None),
    ],
)
def test_a_small_word_fits_the_next(language, written, mended):
    hidden = {NAME: Hidden(0, 0, "Angela Merkel", Kind.NAME)}
    source = ProtectedSentence(f"{NAME} sah Mário de Andrade in N'Djamena", "de", hidden)
    assert with_small_words_mended(source, written, language) == (mended or written)


@pytest.mark.parametrize(
    ("english", "written", "inside"),
    [
        ("Your car is here.", "Ihr Auto ist da.", "Ihr Auto ist da."),
        ("Her car is here.", "Ihr Auto ist da.", "ihr Auto ist da."),
        ("We see you.", "Wir sehen Sie.", "wir sehen Sie."),
    ],
)
def test_a_polite_you_keeps_its_capital_inside_a_sentence(translator, english, written, inside):
    source = ProtectedSentence(english, "en", {})
    assert as_continuation(source, written, "de", translator.model.lexicon) == inside
