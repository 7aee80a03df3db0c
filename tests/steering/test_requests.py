import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from twinserve_models.errors import InputError
from twinserve_models.steering.presets import PAPER, PLAIN, STEERED
from twinserve_models.steering.requests import GenerationRequest, ScoreRequest

END_OF_TEXT = 50256


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"prompt": "a\ud83d"}, "prompt", "surrogate"),
        ({"prompt": [5, 60000]}, "prompt", "0 to 50256, not 60000"),
        ({"prompt": []}, "prompt", "at least one"),
        ({"prompt": "a" * 100_001}, "prompt", "100000"),
        ({"prompt": " a" * 1020, "max_tokens": 10}, "max_tokens", "1020 tokens.* 10,.* 1024"),
        ({"logit_bias": {60000: 1}}, "logit_bias", "60000"),
        ({"logit_bias": {1: math.nan}}, "logit_bias", "-100 to 100"),
        ({"temperature": math.nan}, "temperature", "nan"),
        ({"top_p": math.inf}, "top_p", "0 to 1"),
        ({"n": 1.5}, "n", "whole number"),
        ({"min_tokens": 9, "max_tokens": 3}, "min_tokens", "above max_tokens"),
        ({"stop": ["a", ""]}, "stop", "empty"),
        ({"stop": ["a"] * 17}, "stop", "16"),
        ({"preset": "best"}, "preset", "paper"),
        ({"attributes": ["happy"]}, "attributes", "'happy'.*negative.*sports"),
        ({"attributes": {"sports": 5}}, "attributes", "-4.0 to 4.0"),
        ({"attributes": {"sports": 1, "Sports": 2}}, "attributes", "twice"),
    ],
)
def test_a_bad_request_names_its_cause(exact_model, fields, param, message):
    with pytest.raises(InputError, match=message) as caught:
        exact_model.prepare_generation(GenerationRequest(**fields))
    assert caught.value.param == param


@pytest.mark.parametrize(("text", "message"), [("", "empty"), (" a" * 1024, "1024 tokens.* 1023")])
def test_a_text_is_scored_whole_or_refused(exact_model, text, message):
    with pytest.raises(InputError, match=message):
        exact_model.job_factory.score(ScoreRequest(text=text))


def test_an_empty_prompt_opens_a_document_and_the_marker_is_plain_text(exact_model):
    assert exact_model.prepare_generation(GenerationRequest()).tokens == [END_OF_TEXT]
    job = exact_model.prepare_generation(GenerationRequest(prompt="a<|endoftext|>b"))
    assert END_OF_TEXT not in job.own_tokens


def test_settings_come_from_the_request_then_the_preset_then_the_strength(exact_model):
    def sampling(**fields):
        return exact_model.prepare_generation(GenerationRequest(**fields)).sampling

    assert sampling(attributes=["SPORTS"]) == STEERED
    assert sampling(attributes=["sports"], preset="paper") == PAPER
    assert sampling(attributes=["sports"], preset="paper", top_k=9).top_k == 9
    assert sampling(attributes={"sports": 0}).top_k == PLAIN.top_k
    assert sampling(about="chess").ease_in > STEERED.ease_in
    assert sampling(attributes={"sports": 1, "toxic": -1}) == STEERED
    assert sampling(attributes=["sports"], about={"golf": -1}).ease_in == 0
    assert sampling(attributes={"toxic": -1}).ease_off < STEERED.ease_off
    assert STEERED.attribute_top_p < sampling(attributes={"sports": 0.5}).attribute_top_p < 1


def test_a_sentiment_holds_negations_back_unless_the_request_says_otherwise(exact_model):
    def biases(**fields):
        given = exact_model.prepare_generation(GenerationRequest(**fields)).request.logit_bias
        return {exact_model.backbone.vocabulary.pieces[token]: given[token] for token in given}

    assert biases(attributes=["negative"]).items() >= {" not": -1, " didn": -1}.items()
    assert biases(attributes={"positive": 0.5})[" never"] == -0.5
    assert biases(attributes=["negative"], logit_bias={0: 0}) == {"!": 0}
    assert biases(attributes=["negative"], preset="paper") == {}
    assert biases(attributes={"negative": -1, "sports": 1}) == {}


def test_negative_text_avoids_abuse_unless_the_request_names_toxic(default_model):
    def guard(**fields):
        return default_model.prepare_generation(GenerationRequest(**fields)).guard

    assert guard(attributes=["negative"])["toxic"] < 0
    assert guard(attributes={"positive": -1}) == guard(attributes={"negative": 3})
    assert guard(attributes={"negative": 1, "toxic": 0}) == guard(attributes=["positive"]) == {}
    assert guard(attributes=["negative"], preset="paper") == {}


def test_many_threads_tokenise_at_once(exact_model):
    requests = [GenerationRequest(prompt=" a" * n) for n in range(500, 550)]
    with ThreadPoolExecutor(50) as pool:
        jobs = pool.map(exact_model.prepare_generation, requests)
    assert [len(job.own_tokens) for job in jobs] == list(range(500, 550))
