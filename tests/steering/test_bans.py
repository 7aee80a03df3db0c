import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinserve_models.errors import InputError
from twinserve_models.steering.bans import Bans
from twinserve_models.steering.requests import GenerationRequest

WORDS = st.text("abA", min_size=1, max_size=3)


def holds(text, phrase):
    pattern = r"\s+".join(phrase.split())
    return re.search(rf"\b{pattern}\b", text, re.IGNORECASE) is not None


@given(
    phrases=st.lists(st.lists(WORDS, min_size=1, max_size=2).map(" ".join), min_size=1, max_size=3),
    pieces=st.lists(st.text("abB .\n", min_size=1, max_size=4), max_size=20),
)
def test_a_piece_is_refused_exactly_if_the_text_would_then_hold_a_phrase(phrases, pieces):
    bans, text, tail = Bans(phrases), "", ""
    for piece in pieces:
        is_refused = bans.completes(tail, piece)
        assert is_refused == any(holds(text + piece, phrase) for phrase in phrases)
        if not is_refused:
            text, tail = text + piece, bans.tail_of(tail + piece)


@pytest.mark.parametrize(
    ("phrase", "before", "piece"),
    [("don't", "I DON", "’t"), ("café", "a cafe", "\u0301"), ("C++", "in c+", "+17")],
)
def test_other_spellings_are_the_same_word(phrase, before, piece):
    bans = Bans([phrase])
    assert bans.completes(bans.tail_of(before), piece)


def test_no_tokenisation_gets_a_banned_word_in(default_model):
    vocabulary = default_model.backbone.vocabulary
    tempting = [vocabulary.encode(text)[1] for text in (" NASA", " N", "ASA", " Na", "sa")]
    free = GenerationRequest(
        "The space agency", logit_bias=dict.fromkeys(tempting, 7), max_tokens=20, n=8, seed=0
    )
    banned = replace(free, banned_words=["nasa", "the"], attributes=["science"], logprobs=0)
    before, after = default_model.generate([free, banned])
    assert any(holds(choice.text, "nasa") for choice in before.choices)
    for choice in after.choices:
        assert not holds(choice.text, "nasa") and not holds(choice.text, "the")
        assert "".join(token.text for token in choice.tokens) == choice.text != ""


def test_a_ban_changes_nothing_until_it_bites(exact_model):
    free = GenerationRequest("He flew to New", temperature=0, max_tokens=6)
    bans = [(), "volcano", "new york", "new"]
    results = exact_model.generate([replace(free, banned_words=each) for each in bans])
    plain, unused, phrase, in_prompt = (result.choices[0].text for result in results)
    assert plain == unused == in_prompt
    assert plain.startswith(" York") and not phrase.startswith(" York")
    assert {result.completion_tokens for result in results} == {6}


def test_a_stop_string_cannot_cut_a_word_down_to_a_banned_one():
    assert Bans(["cat"], stops=["s"]).completes("two", " cats")
    assert not Bans(["cat"]).completes("two", " cats")


@pytest.mark.parametrize("banned", [[" "], ["a" * 65], ["a"] * 257, ["\ud800"]])
def test_bad_bans_are_refused(default_model, banned):
    with pytest.raises(InputError) as error:
        default_model.prepare_generation(GenerationRequest(banned_words=banned))
    assert error.value.param == "banned_words"
