import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.steering.backbone.vocabulary import Detokeniser
from twinserve_models.steering.decoding.stopping import Transcript


def stream(transcript, pieces):
    """Push pieces until the text ends, and check that nothing settled is ever taken back."""
    sent = ""
    for piece in pieces:
        transcript.push(piece)
        assert transcript.text[: transcript.settled].startswith(sent)
        sent = transcript.text[: transcript.settled]
        if transcript.has_ended:
            break
    return transcript.text


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    pieces=st.lists(st.text("ab. ", max_size=3), max_size=12),
    stop=st.text("ab. ", min_size=1, max_size=4),
)
def test_no_part_of_a_stop_string_is_sent(pieces, stop):
    assert stream(Transcript([stop], None), pieces) == "".join(pieces).split(stop)[0]


@pytest.mark.parametrize(
    ("prompt", "kept", "rest", "sentences"),
    [
        ("", " It rained.", " We left.", 1),
        ("", " It rained. Did it?!", "\n\nyes", 2),
        ("", " Dr. Novak paid $3.50 in the U.S. Senate.", " Then", 1),
        ("", ' "Stop!" he said. "Now."', " She did.", 2),
        ("I met Mr", ". Lee at noon.", " He", 1),
    ],
)
def test_text_ends_with_its_last_sentence(prompt, kept, rest, sentences):
    for pieces in (list(kept + rest), [kept + rest]):
        assert stream(Transcript([], sentences, prompt), pieces) == kept


@settings(max_examples=100, derandomize=True, deadline=None)
@given(text=st.text("🙂řž漢 a\n", max_size=12))
def test_no_piece_splits_a_character(exact_model, text):
    vocabulary = exact_model.backbone.vocabulary
    detokeniser = Detokeniser(vocabulary, vocabulary.encode("Příliš 🙂"))
    assert "".join(map(detokeniser.push, vocabulary.encode(text)[1:])) == text
