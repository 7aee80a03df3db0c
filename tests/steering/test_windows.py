import math

import pytest
import torch
from transformers import AutoModelForCausalLM

from twinserve import InputError, Twinserve

# Each 😊 is two tokens, so some windows begin or end inside one.
LONG = "".join(f"Day {number} was good 😊😊. " for number in range(130))


@pytest.fixture(scope="module")
def library(tiny_llama):
    return Twinserve(tiny_llama, device="cpu", precision="float32")


def test_each_token_is_scored_once_with_at_least_half_a_context_before_it(library, tiny_llama):
    text = LONG[:900]
    score = library.score(text, windows=True, tokens=True)
    assert "".join(token.text for token in score.tokens) == text
    assert score.token_count == len(score.tokens) > 511 + 255
    assert score.logprob == pytest.approx(sum(token.logprob for token in score.tokens))
    assert score.perplexity == pytest.approx(math.exp(-score.logprob / score.token_count))

    reference = AutoModelForCausalLM.from_pretrained(tiny_llama)
    start, ids = library._steering.backbone.vocabulary.start, [token.id for token in score.tokens]
    for position, first in [(0, 0), (510, 0), (511, 255), (765, 255), (-1, len(ids) - 511)]:
        with torch.inference_mode():
            logits = reference(torch.tensor([[start, *ids[first:position]]])).logits[0, -1]
        expected = float(logits.log_softmax(0)[ids[position]])
        assert score.tokens[position].logprob == pytest.approx(expected, abs=1e-3)


def test_long_and_short_and_bad_texts_keep_their_places(library):
    short, empty, long = library.score_many(["good day", "", LONG[:700]], windows=True)
    assert short.logprob == pytest.approx(library.score("good day").logprob, abs=1e-3)
    assert isinstance(empty, InputError)
    assert (long.token_count > 511, list(long.tokens)) == (True, [])


def test_a_long_text_is_refused_unless_windows_are_asked_for(library):
    with pytest.raises(InputError, match="windows"):
        library.score(LONG)
