"""Quotes, brackets, tags and arguments, which rules place whatever the network writes."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stand_in_network import StandIn
from twinserve_models.translation.sentences.punctuation import ellipses_like, end_like, pair_like
from twinserve_models.translation.sentences.splitting import Document


def same_word(words, others):
    return np.array([[a == b for b in others] for a in words], np.float32).reshape(len(words), -1)


def test_quotes_are_a_pair_of_the_targets_own_marks(translate):
    texts = translate("„Der Hund ist schwarz“, sagt der Mann.", "de")
    marks = {key: "".join(re.findall('["“”„«»\u00a0]', text)) for key, text in texts.items()}
    assert marks == {"en": "“”", "fr": "«\u00a0\u00a0»", "cs": "„“"}


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ['She asked, "Where is Dr. Smith?', 'Is he at home?"', "Nobody knew."]),
        ("en", ["“We won.", "We are happy,” he said."]),
        ("de", ["Er sagte: »Wir haben gewonnen.", "Wir sind froh« und ging."]),
        ("fr", ["Il dit : « Nous avons gagné.", "Nous sommes contents. »"]),
        ("fr", ["« Nous avons gagné », dit-il.", "« Nous sommes contents."]),
        ("en", ['The book "Who am I? A life" sells well.']),
    ],
)
def test_direct_speech_is_cut_into_its_sentences(language, sentences):
    assert [each.text for each in Document(" ".join(sentences), language).sentences] == sentences


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "She said: 'I don't know. The boys' room is empty.'"),
        ("en", "It rained. ‘It’s late. We should go home,’ said Tom."),
        ("de", "Er sagte: ‚Ich bin müde. Ich will schlafen.‘"),
    ],
)
def test_single_quotes_around_several_sentences_stay_a_pair(language, text):
    network = StandIn(lambda read: re.sub(r"\w[\w']*", "slovo", read), reads_plain_spelling=True)
    czech = network.translate(text, language, "cs").text
    assert re.fullmatch(r"[^„“']*„[^„“']+\. [^„“']+“[^„“']*", czech)


@pytest.mark.parametrize(
    "text",
    [
        "'Tis late. The dogs' bowls are empty.",
        "The girls' room is here. That one is the boys'.",
        "She said, \"He wrote: 'Stop. Go home.' and left.\"",
        "Run this: `echo 'One. Two.'`",
    ],
)
def test_other_single_quotes_stay_single(text):
    assert " ".join(each.text for each in Document(text, "en").sentences) == text


def test_speech_that_needs_no_translation_keeps_its_single_quotes():
    document = Document(text := "‘It’s late. We should go home,’ said Tom.", "en")
    assert document.rebuild([each.text for each in document.sentences], same_word) == text


def test_a_french_quotation_may_span_sentences(translate):
    texts = translate("« Le chien est noir. Le chat est blanc », dit la femme.", "fr")
    assert re.fullmatch(r"„\w[\w ]+\. [\w ]+\w“, \w[\w ]+\.", texts["de"])


@pytest.mark.parametrize("around", ["[{}]", "({})", "{}...", "{}…", "{}?!", "({}...)"])
def test_marks_around_a_sentence_stay_around_it(translate, around):
    shape = re.escape(around).replace(r"\{\}", r"\w[\w', ]+\w(?: (?=\?))?")
    for text in translate(around.format("The girl sings")).values():
        assert re.fullmatch(shape, text)


@pytest.mark.parametrize(
    "written", ['a "b c" d', "a b c d", 'a b" c d', '"a" b (c) d', 'a" b c "d']
)
def test_the_source_decides_the_quotes(written):
    assert pair_like('a "b c" d', written, "de", same_word) == "a „b c“ d"


@pytest.mark.parametrize(
    ("source", "language", "written", "expected"),
    [
        ("Save", "de", "Sichern.", "Sichern"),
        ("Go.", "de", "Geh", "Geh."),
        ("Go.", "de", "Geh..", "Geh."),
        ("Go?", "de", "Geh.", "Geh?"),
        ("Usage:", "cs", "Použití:!", "Použití:"),
        ("Usage:", "fr", "Usage.", "Usage :"),
        ("A (class)", "de", "Eine (Klasse).", "Eine (Klasse)"),
        ('Say "go."', "de", "Sag „geh“.", "Sag „geh“."),
        ('Say "go."', "de", "Sag „geh.“.", "Sag „geh.“"),
        ('Say "go".', "de", "Sag „geh.“", "Sag „geh.“"),
    ],
)
def test_the_source_decides_the_final_mark(source, language, written, expected):
    assert end_like(source, written, language) == expected


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [
        ("Wait... what?", "Attendez.. quoi ?", "Attendez... quoi ?"),
        ("Did we...No.", "Haben wir....Nein.", "Haben wir...Nein."),
        ("Well.. wait...", "Nun.. warte...", "Nun.. warte..."),
    ],
)
def test_an_ellipsis_has_as_many_dots_as_the_sources(source, written, expected):
    assert ellipses_like(source, written) == expected


def test_single_quotes_are_placed_like_double_ones(translate):
    assert "„%s“" in translate("The dog '%s' isn't here.")["cs"]
    assert "„" not in translate("The dogs' ball isn't the cats' ball.")["de"]


def test_a_path_in_quotes_is_kept(translate):
    assert "„/about/contact/“" in translate("Open “/about/contact/” now.")["de"]


@pytest.mark.parametrize("decoding", ["parallel", "sample"])
@pytest.mark.parametrize(
    "text", ["I gave %d books to %s.", "%s has the %d dogs of %r.", "{} sees {:d} dogs and {!r}."]
)
def test_unnumbered_arguments_keep_their_order(translate, text, decoding):
    argument = re.compile(r"%\w|\{.*?\}")
    for translation in translate(text, decoding=decoding, seed=3).values():
        assert argument.findall(translation) == argument.findall(text)


def test_tags_follow_their_words_to_another_place(translate):
    french = translate("The <b>red</b> <i>car</i> is old.")["fr"]
    assert ("<b>rouge</b>" in french, "<i>voiture</i>" in french) == (True, True)


def test_a_tag_inside_a_word_does_not_tear_it(translate):
    marked = translate("<b>T</b>he girl drinks H<sub>2</sub>O.")
    for language, plain in translate("The girl drinks H2O.").items():
        assert re.sub("<.*?>", "", marked[language]) == plain
        assert re.match(r"<b>\w</b>.*H<sub>2</sub>O", marked[language])


words = st.sampled_from(["red", "car", "is", "very old", "now,", "ends. Then", "7", "{name}"])
trees = st.recursive(
    words,
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{' '.join(parts)}</{tag}>",
        st.sampled_from("abi"),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=8,
)


@given(st.lists(trees, min_size=1, max_size=4).map(" ".join), st.randoms())
def test_tags_nest_however_the_words_are_moved_or_lost(text, rng):
    document = Document(text, "en")
    shuffled = [rng.sample(s.text.split(), len(s.text.split())) for s in document.sentences]
    kept = [" ".join(own[: rng.randint(1, len(own))]) for own in shuffled]
    tags = re.findall("<.*?>", document.rebuild(kept, same_word))
    assert sorted(tags) == sorted(re.findall("<.*?>", text))
    unclosed = []
    for tag in tags:
        if tag[1] == "/":
            assert unclosed.pop() == tag.replace("/", "")
        else:
            unclosed.append(tag)
