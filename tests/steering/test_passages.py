import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.steering.passages import PASSAGE_CHARACTERS, split_passages
from twinserve_models.steering.requests import ScoreRequest

PIECES = ["word", " ", ". ", "?” ", "\n", " " * 300, "x" * 300, "😊", "a long run of words " * 9]
NEWS = " ".join(f"The council voted {n} to 3 for a new bridge over the river." for n in range(30))


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join))
def test_passages_are_short_and_few_and_lose_only_blanks(text):
    passages = split_passages(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < len(passage) <= PASSAGE_CHARACTERS for passage in passages)
    assert len(passages) <= 1 + 4 * len(text) / PASSAGE_CHARACTERS


def test_a_passage_ends_with_a_sentence_or_else_with_a_word():
    assert all(passage.endswith("river.") for passage in split_passages(NEWS))
    assert {word for each in split_passages("endless " * 99) for word in each.split()} == {
        "endless"
    }


def test_an_insult_counts_the_same_after_a_long_text_as_before_it(default_model):
    insult = "You are a worthless clown and everyone laughs at you."
    texts = [NEWS, f"{insult} {NEWS}", f"{NEWS} {insult}"]
    calm, before, after = default_model.score([ScoreRequest(text) for text in texts])
    assert calm.attributes["toxic"] < 0.1
    assert min(before.attributes["toxic"], after.attributes["toxic"]) > 0.5


def test_the_other_scores_and_the_words_are_those_of_the_whole_text(default_model):
    whole, alone = default_model.score(
        [ScoreRequest(NEWS[:400], words=True, attributes=own) for own in (None, ["world"])]
    )
    assert whole.token_count == alone.token_count
    assert whole.attributes["world"] == pytest.approx(alone.attributes["world"], abs=0.02)
    assert [word.text for word in whole.words] == [word.text for word in alone.words]
