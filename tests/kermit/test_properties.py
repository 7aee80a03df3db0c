"""Seeded property tests of the vocabulary, canvases and layout."""

import random
import string

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.kermit.network.canvas import Segment, Token, pack
from twinserve_models.kermit.network.tree import roll_out
from twinserve_models.translation.sentences.spelling import plain_spelling
from twinserve_models.translation.sentences.splitting import Document

quick = settings(max_examples=100, derandomize=True, deadline=None)
CPU = torch.device("cpu")

words = st.builds(
    lambda before, word, case, after: before + case(word) + after,
    st.sampled_from(["", "", '"', "(", "l'", "x-"]),
    st.text(string.ascii_lowercase + "äöüéčřž", min_size=1, max_size=9),
    st.sampled_from([str.lower, str.capitalize, str.upper]),
    st.sampled_from(["", "", ",", ".", "?!", "'s", ")"]),
)
tokens = st.lists(st.integers(30, 99).map(Token), max_size=20)
canvases = st.lists(
    st.builds(Segment, st.integers(0, 3), tokens, st.just(True)), min_size=1, max_size=4
)


@quick
@given(st.lists(words, min_size=1, max_size=8).map(" ".join))
def test_text_survives_the_vocabulary(translator, text):
    vocabulary = translator.model.vocabulary
    assert vocabulary.decode(vocabulary.encode(text)) == text


@quick
@given(st.text())
def test_plain_spelling_has_single_ordinary_spaces(text):
    plain = plain_spelling(text)
    assert plain == " ".join(plain.split())


@quick
@given(st.integers(1, 200))
def test_a_cold_tree_takes_log_n_rounds(length):
    stages = roll_out(length, (), 0.01, random.Random(0))
    assert len(stages) - 1 == length.bit_length()
    assert stages[-1] == list(range(length))


@settings(quick, max_examples=15)
@given(st.lists(canvases, min_size=2, max_size=5))
def test_packing_does_not_change_what_a_canvas_gives(translator, batch):
    network = translator.model.network
    with torch.inference_mode():
        alone = torch.cat([network(pack([canvas], CPU)) for canvas in batch])
        torch.testing.assert_close(network(pack(batch, CPU)), alone, atol=1e-3, rtol=1e-3)


parts = st.sampled_from(
    ["Hi", "it rains", ". ", "? ", "\n", "\r\n", "\t", "- ", "<b>", "🎉", '"', "7"]
)
documents = st.lists(parts | st.text(max_size=3), max_size=20).map("".join)


@quick
@given(documents, st.sampled_from(["en", "de", "fr", "cs"]))
def test_a_document_is_its_sentences_and_what_lies_between(text, language):
    document = Document(text, language)
    assert document.rebuild([sentence.text for sentence in document.sentences], None) == text
    assert not any("\n" in sentence.text for sentence in document.sentences)


@settings(quick, max_examples=40)
@given(documents)
def test_any_text_keeps_its_lines_and_markup(translate, text):
    german = translate(text, targets=["de"])["de"]
    for kept in ("\n", "\r", "\t", "🎉", "<b>"):
        assert german.count(kept) == text.count(kept)
