import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stand_in_network import StandIn
from twinserve_models.translation.protection.placeholders import (
    PLACEHOLDER,
    Hidden,
    ProtectedSentence,
)
from twinserve_models.translation.rules.doubles import without_doubles
from twinserve_models.translation.rules.elision import with_small_words_fitted
from twinserve_models.translation.rules.order import RULES
from twinserve_models.translation.sentences.spelling import Kind, placeholder
from twinserve_models.translation.traits import Traits

NAME = placeholder(Kind.NAME, 0)


@pytest.fixture(scope="module")
def once(translator):
    traits = translator.tools.traits
    return lambda english, german: without_doubles(
        ProtectedSentence(english, "en", {}), german, "de", traits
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
    assert with_small_words_fitted(source, written, language, Traits()) == (mended or written)


@pytest.mark.parametrize(
    ("english", "written", "inside"),
    [
        ("Your car is here.", "Ihr Auto ist da.", "Ihr Auto ist da."),
        ("Her car is here.", "Ihr Auto ist da.", "ihr Auto ist da."),
        ("We see you.", "Wir sehen Sie.", "wir sehen Sie."),
    ],
)
def test_a_polite_you_keeps_its_capital_inside_a_sentence(translator, english, written, inside):
    network = StandIn(
        lambda _: written, reads_plain_spelling=True, lexicon=translator.model.lexicon
    )
    assert network.translate(english.lower()).text == inside


def mended(source, text, target, written, rules=RULES):
    """Each `#` of `written` is the source's next figure."""

    def write(read):
        marks = iter(PLACEHOLDER.findall(read))
        return re.sub("#", lambda _: next(marks), written)

    network = StandIn(write, hides_figures=True, rules=set(rules))
    return network.translate(text, source, target).text


@pytest.mark.parametrize(
    ("source", "text", "target", "written", "expected"),
    [
        ("en", "his 3rd book", "de", "sein #des Buch", "sein 3. Buch"),
        ("en", "She came 3rd.", "de", "Sie wurde #th.", "Sie wurde 3."),
        ("en", "the 21st time", "fr", "la #er fois", "la 21e fois"),
        ("en", "the 1st time", "fr", "la #ère fois", "la 1ère fois"),
        ("en", "on May 1", "fr", "le # mai", "le 1er mai"),
        ("en", "on May 20th", "fr", "le #e mai", "le 20 mai"),
        ("de", "sein 22. Buch", "en", "his #. book", "his 22nd book"),
        ("de", "sein 3. {item}", "en", "his #th #", "his 3rd {item}"),
        ("fr", "la 1re fois", "en", "the #re time", "the 1st time"),
        ("cs", "dne 5. 3. 2024", "en", "on #", "on 5. 3. 2024"),
        ("cs", "v 80. letech", "en", "in the #s", "in the 80s"),
        ("en", "in the 1980s", "de", "in den #er Jahren", "in den 1980er Jahren"),
        ("en", "after 30s", "de", "nach #", "nach 30s"),
        ("de", "2,2 Billionen Tonnen", "en", "# billion tons", "2.2 trillion tons"),
        ("de", "3 Mrd. Tonnen", "en", "# million tons", "3 billion tons"),
        ("en", "3 billion tons", "de", "# Tonnen", "3 Milliarden Tonnen"),
        ("en", "1.2 million", "fr", "# millions", "1,2 million"),
        ("en", "4 million pounds", "cs", "# mil liber", "4 miliony liber"),
        ("en", "of 5 million", "cs", "o # milionech", "o 5 milionech"),
        ("en", "a 5 million deal", "de", "ein #-Millionen-Deal", "ein 5-Millionen-Deal"),
        ("en", "3 millionaires", "de", "# Reiche", "3 Reiche"),
        ("de", "als 2019 Millionen kamen", "en", "in # millions came", "in 2019 millions came"),
    ],
)
def test_a_figure_gets_its_ending_and_keeps_its_scale(source, text, target, written, expected):
    assert mended(source, text, target, written) == expected


def test_a_rule_can_be_switched_off():
    assert mended("en", "his 3rd book", "de", "sein #th Buch", rules=["scales"]) == "sein 3th Buch"
