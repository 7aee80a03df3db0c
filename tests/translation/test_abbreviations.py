import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.translation.protection.full_forms import spelt_out
from twinserve_models.translation.sentences.splitting import Document


@pytest.fixture(scope="module")
def in_full(translator):
    def spell(text, language, exempt=(), keep=()):
        sentence = Document(text, language, keep).as_one_sentence()
        return spelt_out(sentence, exempt, language, translator.model.lexicon)

    return spell


@pytest.mark.parametrize(
    ("language", "text", "full"),
    [
        ("en", "Born on Sept. 4, 1981.", "Born on September 4, 1981."),
        (
            "en",
            "On Tue, 5 Nov 2024 or Mon., Jan. 5",
            "On Tuesday, 5 November 2024 or Monday, January 5",
        ),
        ("en", "It ends on 5 Oct.", "It ends on 5 October."),
        ("en", "E.g. fruit (i.e., pears)", "For example fruit (that is, pears)"),
        ("en", "We owe Jan 5 dollars, and at 5 Jan came.", None),
        ("en", "The Sun, 5 days on, wrote of Dec. and of `e.g. this`.", None),
        (
            "de",
            "z.B. Brot, z. B. am 3. Okt. früh",
            "zum Beispiel Brot, zum Beispiel am 3. Oktober früh",
        ),
        ("de", "ca. 3 Mio. Euro", "etwa 3 Millionen Euro"),
        ("de", "Es sind 3 Mio. Das ist viel.", "Es sind 3 Millionen. Das ist viel."),
        ("fr", "le 3 janv. 2020, p. ex. ici", "le 3 janvier 2020, par exemple ici"),
        ("fr", "Il en a sept.", None),
        (
            "cs",
            "cca 3 mil. korun po 5. lednu pro 5 lidí",
            "asi 3 milionů korun po 5. lednu pro 5 lidí",
        ),
        ("en", "£5m, $1.2tn or 7bn people", "£5 million, $1.2 trillion or 7 billion people"),
        ("en", "It is 5m long, on May 3 - 5 pm.", None),
        ("en", "11-1 pm, or between 12:30 and 2 p.m.", "11am-1 pm, or between 12:30pm and 2 p.m."),
        ("en", "The U.N. Security Council left the U.K.", "The UN Security Council left the UK."),
        ("en", "The F.B.I. Director met the C.I.A.", "The FBI Director met the CIA."),
        ("en", "J.R.R. Tolkien and T.S. Eliot left the W.H.O. and the U.S.", None),
        ("en", "T.V. Raman saw A.I. tools on T.V.", "T.V. Raman saw AI tools on TV."),
        ("fr", "Ecoutez, l'Etat aide l'Ecosse.", "Écoutez, l'État aide l'Écosse."),
        ("fr", "Elle voit Elise, Eric et Edouard en Espagne.", None),
        ("pirate", "e.g. rum on Oct. 5", None),
    ],
)
def test_abbreviations_are_read_in_full(in_full, language, text, full):
    assert in_full(text, language)[0].text == (full or text)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["e.g.", "Oct.", "5", "{name}", "i.e.", "Tue,", "term"]), max_size=10)
)
def test_kept_strings_and_terms_stay_where_their_offsets_say(in_full, words):
    text = " ".join([*words, "approx. term"])
    sentence, [term] = in_full(text, "en", [range(len(text) - 12, len(text))], ["i.e."])
    assert sentence.text[term.start : term.stop] == "approx. term"
    kept = [sentence.text[span.start : span.end] for span in sentence.verbatim]
    assert kept == [word for word in words if word in ("{name}", "i.e.")]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Das sind 5 Euro inkl. Steuern und ggf. Porto.", "de"),
        ("Il arrive le 3 janv. 2020, c.-à-d. Demain.", "fr"),
    ],
)
def test_they_end_no_sentence(text, language):
    assert [sentence.text for sentence in Document(text, language).sentences] == [text]


def test_the_translation_has_the_word_and_not_the_abbreviation(translate):
    written = translate("He was born on Sept. 4, 1981, in Houston.")
    assert ("September" in written["de"], "septembre" in written["fr"]) == (True, True)
    assert "million" in translate("Das kostet 3 Mio. Euro.", "de", targets=["en"])["en"]
